#include "lib/text/encodings.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cctype>
#include <sstream>

namespace spillway {

std::string EncodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](unsigned char c) { return std::isspace(c) != 0; });
  std::string bytes(digits.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  const auto padding = std::ranges::count(digits, '=');  // OpenSSL decodes it as zeros.
  if (size < 0 || padding > 2) return std::nullopt;
  bytes.resize(size - padding);
  return bytes;
}

std::optional<TimePoint> ParseTime(const std::string& text) {
  std::istringstream stream(text);
  std::chrono::sys_time<std::chrono::nanoseconds> time;
  std::chrono::from_stream(stream, text.ends_with('Z') ? "%FT%TZ" : "%FT%T%Ez", time);
  return stream.fail() ? std::nullopt : std::optional<TimePoint>(time);
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace spillway
