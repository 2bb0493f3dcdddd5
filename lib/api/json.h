#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace spillway {

using Json = nlohmann::json;

// The value at a JSON pointer such as "/metadata/name", or null.
const Json& At(const Json& object, std::string_view pointer);
// The string at `pointer`, or an empty one.
std::string TextAt(const Json& object, std::string_view pointer);
// The number at `pointer`, or zero.
double NumberAt(const Json& object, std::string_view pointer);

// Compact JSON text. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& value);

// Ten hex digits that change whenever `value` does, and are the same in every release.
std::string Fingerprint(const Json& value);

}  // namespace spillway
