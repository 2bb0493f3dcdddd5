#include "lib/text/url.h"

#define BOOST_URL_NO_SSE2  // clang-tidy cannot read the compiler's intrinsics.
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "lib/text/text_file.h"

namespace spillway {
namespace {

int DefaultPort(bool tls) { return tls ? 443 : 80; }

}  // namespace

std::string Url::Authority() const {
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return port == DefaultPort(tls) ? name : std::format("{}:{}", name, port);
}

Result<Url> ParseUrl(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(text);
  const std::string scheme = parsed ? Lowercase(parsed->scheme()) : "";
  const bool grpc = scheme == "grpc" || scheme == "grpcs";
  if ((scheme != "http" && scheme != "https" && !grpc) || parsed->encoded_host().empty() ||
      (parsed->has_port() && parsed->port_number() == 0)) {
    const bool may_hold_secret = text.find_first_of("@?") != std::string_view::npos;
    return Fail("{} is not a URL such as http://host:8080", may_hold_secret ? "the address" : Quoted(text));
  }
  if (parsed->has_userinfo()) return Fail("a URL must not hold a user name or a password");

  Url url{.tls = scheme.ends_with('s'),
          .grpc = grpc,
          .host = parsed->host_address(),
          .path = std::string(parsed->encoded_path()),
          .query = std::string(parsed->encoded_query())};
  url.port = parsed->has_port() ? parsed->port_number() : DefaultPort(url.tls);
  while (url.path.ends_with('/')) url.path.pop_back();
  if (grpc && !(url.path + url.query).empty()) return Fail("a gRPC URL has only a host and a port");
  return url;
}

std::string PercentEncode(std::string_view bytes, const char* spared) {
  return boost::urls::encode(bytes, boost::urls::unreserved_chars + boost::urls::grammar::lut_chars(spared));
}

// Boost.URL refuses a whole text for one bad escape, so it is given one escape at a time.
std::string PercentDecode(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find('%', 1));
    const auto escaped = boost::urls::make_pct_string_view(piece);
    bytes += escaped ? escaped->decode() : std::string(piece);
    text.remove_prefix(piece.size());
  }
  return bytes;
}

}  // namespace spillway
