#include "gateway/header_rules.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "lib/net/http_message.h"

#include "lib/text/url.h"

namespace spillway::gateway {
namespace {

using namespace std::string_view_literals;

constexpr std::array kIncidentalNames{"user-agent"sv,
                                      "content-type"sv,
                                      "traceparent"sv,
                                      "tracestate"sv,
                                      "baggage"sv,
                                      "b3"sv,
                                      "via"sv,
                                      "forwarded"sv,
                                      "date"sv,
                                      "x-real-ip"sv,
                                      "x-request-id"sv,
                                      "request-id"sv,
                                      "uber-trace-id"sv,
                                      "sentry-trace"sv,
                                      "x-correlation-id"sv,
                                      "x-amzn-trace-id"sv,
                                      "x-cloud-trace-context"sv,
                                      "x-forwarded-for"sv,
                                      "x-forwarded-port"sv,
                                      "x-forwarded-proto"sv,
                                      "x-forwarded-scheme"sv,
                                      "x-request-start"sv,
                                      "x-original-forwarded-for"sv,
                                      "x-envoy-attempt-count"sv,
                                      "x-envoy-external-address"sv,
                                      "x-envoy-expected-rq-timeout-ms"sv,
                                      "x-envoy-peer-metadata"sv,
                                      "x-envoy-peer-metadata-id"sv,
                                      "grpc-trace-bin"sv,
                                      "grpc-tags-bin"sv,
                                      "grpc-previous-rpc-attempts"sv};
constexpr std::array kIncidentalPrefixes{"x-b3-"sv, "x-datadog-"sv, "x-stainless-"sv};

constexpr std::array kImpersonalNames{"accept"sv,
                                      "accept-encoding"sv,
                                      "accept-language"sv,
                                      "accept-charset"sv,
                                      "cache-control"sv,
                                      "pragma"sv,
                                      "priority"sv,
                                      "content-encoding"sv,
                                      "content-language"sv,
                                      "idempotency-key"sv,
                                      "x-idempotency-key"sv,
                                      "grpc-encoding"sv,
                                      "grpc-accept-encoding"sv};

constexpr std::array kSharedAnswerNames{"vary"sv,
                                        "cache-control"sv,
                                        "timing-allow-origin"sv,
                                        "content-security-policy"sv,
                                        "strict-transport-security"sv,
                                        "referrer-policy"sv,
                                        "x-content-type-options"sv,
                                        "x-frame-options"sv};
constexpr std::array kSharedAnswerPrefixes{"access-control-"sv, "cross-origin-"sv};

// Names are matched in the form "-words-in-lower-case-". A name with one of these endings is a credential.
constexpr std::array kCredentialEndings{"-authorization-"sv,
                                        "-auth-"sv,
                                        "-authentication-"sv,
                                        "-cookie-"sv,
                                        "-secret-"sv,
                                        "-password-"sv,
                                        "-credential-"sv,
                                        "-credentials-"sv,
                                        "-jwt-"sv,
                                        "-assertion-"sv,
                                        "-apikey-"sv,
                                        "-api-key-"sv,
                                        "-api-token-"sv,
                                        "-auth-key-"sv,
                                        "-auth-token-"sv,
                                        "-access-key-"sv,
                                        "-access-token-"sv,
                                        "-accesstoken-"sv,
                                        "-secret-key-"sv,
                                        "-subscription-key-"sv,
                                        "-security-token-"sv,
                                        "-session-token-"sv,
                                        "-id-token-"sv,
                                        "-refresh-token-"sv,
                                        "-private-token-"sv,
                                        "-csrf-token-"sv,
                                        "-xsrf-token-"sv,
                                        "-client-cert-"sv,
                                        "-oidc-data-"sv,
                                        "-oidc-identity-"sv};
// A name that contains one of these may be a credential.
constexpr std::array kSuspectParts{"auth-"sv,      "authn"sv,     "authz"sv,  "authent"sv, "authoriz"sv,
                                   "authoris"sv,   "cookie"sv,    "secret"sv, "passw"sv,   "credential"sv,
                                   "signature-"sv, "assertion"sv, "jwt"sv,    "oidc"sv,    "token-"sv,
                                   "key-"sv,       "session-"sv,  "cert-"sv,  "sig-"sv};
// A name with one of these endings is not a credential, even if it contains a suspect part.
constexpr std::array kPlainEndings{
    "-idempotency-key-"sv, "-sort-key-"sv,      "-order-key-"sv,          "-group-key-"sv,
    "-cache-key-"sv,       "-partition-key-"sv, "-routing-key-"sv,        "-primary-key-"sv,
    "-page-token-"sv,      "-next-token-"sv,    "-continuation-token-"sv, "-stop-token-"sv,
    "-eos-token-"sv,       "-bos-token-"sv,     "-pad-token-"sv,          "-signature-name-"sv};

bool StartsWith(std::string_view name, std::string_view prefix) {
  return net::EqualsIgnoringCase(name.substr(0, prefix.size()), prefix);
}

bool IsAmong(std::string_view name, std::span<const std::string_view> names,
             std::span<const std::string_view> prefixes = {}) {
  return std::ranges::any_of(names, [&](auto known) { return net::EqualsIgnoringCase(name, known); }) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return StartsWith(name, prefix); });
}

// Returns `name` as "-words-in-lower-case-". Words end at punctuation, and where a capital
// follows a small letter.
std::string WordsOf(std::string_view name) {
  std::string words = "-";
  unsigned char last = 0;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && std::islower(last) != 0) words += '-';
    words += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '-';
    last = c;
  }
  return words + '-';
}

}  // namespace

bool IsOurs(std::string_view name) { return StartsWith(name, "spillway-"); }

bool IsGrpcsOwn(std::string_view name) { return StartsWith(name, "grpc-"); }

bool IsIncidental(std::string_view name) { return IsAmong(name, kIncidentalNames, kIncidentalPrefixes); }

bool IsImpersonal(std::string_view name) { return IsAmong(name, kImpersonalNames) || IsIncidental(name); }

bool IsSameForAllMembers(std::string_view name) {
  return IsAmong(name, kSharedAnswerNames, kSharedAnswerPrefixes);
}

Secrecy SecrecyOf(std::string_view name) {
  const std::string words = WordsOf(name);
  const auto ends = [&](std::string_view ending) { return words.ends_with(ending); };
  const auto has = [&](std::string_view part) { return words.find(part) != std::string::npos; };
  if (std::ranges::any_of(kCredentialEndings, ends)) return Secrecy::kCredential;
  if (std::ranges::any_of(kPlainEndings, ends) || std::ranges::none_of(kSuspectParts, has))
    return Secrecy::kPlain;
  return Secrecy::kUnclear;
}

std::vector<QueryParameter> ParametersOf(std::string_view target) {
  std::vector<QueryParameter> parameters;
  const size_t question = target.find('?');
  if (question == std::string_view::npos) return parameters;
  for (const auto piece : std::views::split(target.substr(question + 1), '&')) {
    const std::string_view text(piece.begin(), piece.end());
    const std::string_view name = text.substr(0, text.find('='));
    parameters.push_back({.name = PercentDecode(name), .text = text});
  }
  return parameters;
}

std::string WithoutCredentials(std::string_view target) {
  std::string kept(target.substr(0, target.find('?')));
  const size_t path_size = kept.size();
  for (const auto& [name, text] : ParametersOf(target)) {
    if (!IsCredential(name)) kept.append(kept.size() == path_size ? "?" : "&").append(text);
  }
  return kept;
}

}  // namespace spillway::gateway
