#include "lib/api/json.h"

#include <openssl/sha.h>

#include <array>
#include <format>

namespace spillway {

const Json& At(const Json& object, std::string_view pointer) {
  static const Json kNull;
  const Json::json_pointer path{std::string(pointer)};
  return object.contains(path) ? object.at(path) : kNull;
}

std::string TextAt(const Json& object, std::string_view pointer) {
  const Json& value = At(object, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

double NumberAt(const Json& object, std::string_view pointer) {
  const Json& value = At(object, pointer);
  return value.is_number() ? value.get<double>() : 0;
}

std::string Dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string Fingerprint(const Json& value) {
  const std::string text = Dump(value);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return std::format("{:02x}{:02x}{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2], digest[3], digest[4]);
}

}  // namespace spillway
