#pragma once

#include <string>
#include <string_view>

#include "lib/api/result.h"

namespace spillway {

// The parsed base URL of a server.
struct Url {
  bool tls = false;
  bool grpc = false;
  std::string host;  // An IPv6 address has no brackets.
  int port = 80;
  std::string path;   // Precedes each request's path. Has no trailing slash.
  std::string query;  // Follows each request's query. Has no question mark.

  [[nodiscard]] std::string Scheme() const { return std::string(grpc ? "grpc" : "http") + (tls ? "s" : ""); }
  // The value of the Host header.
  [[nodiscard]] std::string Authority() const;
  bool operator==(const Url&) const = default;
};

// Reads an http://, https://, grpc:// or grpcs:// URL.
Result<Url> ParseUrl(std::string_view text);

// Writes each byte as %XX, except letters, digits, "-._~" and those of `spared`.
std::string PercentEncode(std::string_view bytes, const char* spared = "");
// Turns each %XX into its byte. Any other percent sign stays, as it does at most servers.
std::string PercentDecode(std::string_view text);

}  // namespace spillway
