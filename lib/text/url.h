#pragma once

#include <string>
#include <string_view>

#include "lib/api/result.h"

namespace spillway {

// Where a server is.
struct Url {
  bool tls = false;
  std::string host;  // An IPv6 address has no brackets.
  int port = 80;
  std::string path;   // Goes before each request's own. It has no slash at its end.
  std::string query;  // Goes after each request's own. It has no question mark.

  // The value of the Host header.
  [[nodiscard]] std::string Authority() const;
  bool operator==(const Url&) const = default;
};

// Reads an http:// or https:// URL.
Result<Url> ParseUrl(std::string_view text);

// Writes each byte as %XX, except letters, digits, "-._~" and those of `spared`.
std::string PercentEncode(std::string_view bytes, const char* spared = "");
// Turns each %XX into its byte. Any other percent sign stays, as it does at most servers.
std::string PercentDecode(std::string_view text);

}  // namespace spillway
