#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "lib/net/serverless/aws.h"
#include "lib/text/url.h"

namespace spillway::net {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string Hex(const Digest& digest) {
  std::string hex;
  for (const unsigned char byte : digest) hex += std::format("{:02x}", byte);
  return hex;
}

std::string HexSha256(std::string_view text) {
  Digest digest{};
  SHA256(BytesOf(text), text.size(), digest.data());
  return Hex(digest);
}

Digest Hmac(const auto& key, std::string_view text) {
  Digest digest{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), BytesOf(text), text.size(), digest.data(),
       nullptr);
  return digest;
}

// The parts of `text` between separators, except empty ones.
std::vector<std::string_view> Parts(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

// The wire's path is encoded already, and AWS encodes it again.
std::string CanonicalPath(std::string_view path) {
  std::vector<std::string_view> segments;
  for (const std::string_view segment : Parts(path, '/')) {
    if (segment == ".." && !segments.empty()) segments.pop_back();
    if (segment != ".." && segment != ".") segments.push_back(segment);
  }
  std::string canonical;
  for (const std::string_view segment : segments) canonical += "/" + PercentEncode(segment);
  return canonical.empty() || path.ends_with('/') ? canonical + "/" : canonical;
}

// A query's text may be encoded in many ways, of which only one is signed.
std::string Reencode(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return PercentEncode(PercentDecode(spaced));
}

std::string CanonicalQuery(std::string_view query) {
  std::vector<std::pair<std::string, std::string>> parameters;
  for (const std::string_view parameter : Parts(query, '&')) {
    const size_t equals = parameter.find('=');
    parameters.emplace_back(Reencode(parameter.substr(0, equals)),
                            equals == std::string_view::npos ? "" : Reencode(parameter.substr(equals + 1)));
  }
  std::ranges::sort(parameters);
  std::string canonical;
  for (const auto& [name, value] : parameters)
    canonical.append(canonical.empty() ? "" : "&").append(name).append("=").append(value);
  return canonical;
}

// The headers' lines and the list of their names.
std::pair<std::string, std::string> CanonicalHeaders(const Headers& headers) {
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers.Combined()) {
    lines += name + ":";
    for (const std::string_view word : Parts(value, ' ')) lines.append(word).append(" ");
    if (lines.ends_with(' ')) lines.pop_back();
    lines += '\n';
    names += (names.empty() ? "" : ";") + name;
  }
  return {lines, names};
}

}  // namespace

Headers SignV4(const RequestView& request, const Credential& credential, const SigningScope& scope) {
  const std::string time =
      std::format("{:%Y%m%dT%H%M%S}Z", std::chrono::floor<std::chrono::seconds>(scope.time));
  Headers added = {{"X-Amz-Date", time}};
  if (!credential.token.empty()) added.Add("X-Amz-Security-Token", credential.token);
  Headers all = Headers::FromText(request.headers);
  all.Add(added);

  const std::string_view path = request.target.substr(0, request.target.find('?'));
  const std::string_view query = request.target.substr(std::min(path.size() + 1, request.target.size()));
  const auto [lines, names] = CanonicalHeaders(all);
  const std::string canonical = std::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, CanonicalPath(path),
                                            CanonicalQuery(query), lines, names, HexSha256(request.body));

  const std::string day = time.substr(0, 8);
  const std::string realm = std::format("{}/{}/{}/aws4_request", day, scope.region, scope.service);
  const Digest key = Hmac(Hmac(Hmac(Hmac("AWS4" + credential.secret_key, day), scope.region), scope.service),
                          "aws4_request");
  const Digest signature =
      Hmac(key, std::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, realm, HexSha256(canonical)));
  added.Add("Authorization", std::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                         credential.key_id, realm, names, Hex(signature)));
  return added;
}

}  // namespace spillway::net
