#include "gateway/caller.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <numeric>

#include "gateway/header_rules.h"
#include "lib/protocols/model_path.h"

namespace spillway::gateway {
namespace {

constexpr std::string_view kMadeUpValue = "spillway-access-check";

}  // namespace

Identity Identify(const net::Request& request, bool needs_vouching, std::string_view route) {
  std::string personal;
  std::string secret_names;
  Identity identity;
  const auto note = [&](std::string_view name, std::string_view text) {
    personal.append(text).append("\n");
    const Secrecy secrecy = SecrecyOf(name);
    if (secrecy != Secrecy::kPlain) secret_names.append("\n").append(name);
    identity.indivisible = identity.indivisible || secrecy == Secrecy::kUnclear;
  };
  for (const auto& [name, text] : ParametersOf(request.target)) note(name, text);
  request.headers.ForEach([&](const net::Headers::Field& field) {
    if (!IsImpersonal(field.name)) note(field.name, field.line);
  });

  const std::string asked =
      route.empty() ? (request.method + " ").append(protocols::PathOf(request.target)) : std::string(route);
  Caller& caller = identity.caller;
  caller.anonymous = personal.empty();
  caller.has_credentials = !secret_names.empty();
  if (needs_vouching) caller.kind = Digest(asked + secret_names) | 1U;
  caller.exact = std::hash<std::string>()(personal.append(asked));
  return identity;
}

net::Request FromNobody(const net::Request& request) {
  net::Request copy{.method = request.method,
                    .target = std::string(protocols::PathOf(request.target)),
                    .body = request.body,
                    .carriage = {.is_grpc = request.carriage.is_grpc}};
  char separator = '?';
  for (const auto& [name, text] : ParametersOf(request.target)) {
    if (SecrecyOf(name) == Secrecy::kPlain) continue;
    copy.target +=
        std::format("{}{}={}", std::exchange(separator, '&'), text.substr(0, text.find('=')), kMadeUpValue);
  }
  request.headers.ForEach([&](const net::Headers::Field& field) {
    if (IsImpersonal(field.name)) {
      // The Idempotency-Key is left out, since the server would answer a key that it has seen from its cache.
      if (!net::EqualsIgnoringCase(field.name, kIdempotencyHeader)) copy.headers.Add(field.name, field.value);
    } else if (SecrecyOf(field.name) != Secrecy::kPlain) {
      // A scheme such as "Bearer" stays, or the server might ignore the header.
      const bool has_scheme = net::EqualsIgnoringCase(field.name, "Authorization");
      copy.headers.Add(field.name,
                       std::format("{}{}", field.value.substr(0, has_scheme ? field.value.find(' ') + 1 : 0),
                                   kMadeUpValue));
    }
  });
  return copy;
}

uint64_t Digest(std::string_view text) {
  // OpenSSL's SHA256() looks the algorithm up at each call, which takes longer than hashing a key does.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_Digest(text.data(), text.size(), digest.data(), nullptr, kSha256, nullptr);
  return std::accumulate(digest.begin(), digest.begin() + sizeof(uint64_t), uint64_t{0},
                         [](uint64_t sum, unsigned char byte) { return (sum << 8U) | byte; });
}

}  // namespace spillway::gateway
