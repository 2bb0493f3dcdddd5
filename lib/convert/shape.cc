#include "lib/convert/shape.h"

#include <algorithm>

namespace spillway::convert {
namespace {

constexpr size_t kMaxItems = 1000;

bool IsOneOf(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::count(keys, key) > 0;
}

bool IsMapping(std::string_view key) {
  return std::ranges::count(kModelKeys, key) > 0 ||
         IsOneOf(key, {"metadata", "spec", "template", "predictor", "modelFormat", "storage", "container",
                       "resources", "strategy", "rollingUpdate", "scaleTargetRef"});
}

bool IsListOfMappings(std::string_view key) {
  return IsOneOf(key, {"containers", "initContainers", "env", "ports", "volumes", "volumeMounts",
                       "storageUris", "supportedModelFormats", "supportedUriFormats"});
}

// What `value` should have been, or nothing if it is right.
std::string_view Expectation(std::string_view key, const Json& value) {
  const auto holds_only = [&](auto is_right) { return std::ranges::all_of(value, is_right); };
  const auto unless = [](bool right, std::string_view type) { return right ? "" : type; };
  if (IsMapping(key) || IsOneOf(key, {"selector", "requests", "limits"}))
    return unless(value.is_object(), "a mapping");
  if (IsListOfMappings(key)) {
    return unless(value.is_array() && value.size() <= kMaxItems && holds_only(&Json::is_object),
                  "a list of at most 1000 mappings");
  }
  if (IsOneOf(key, {"labels", "annotations", "parameters"})) {
    return unless(value.is_object() && holds_only(&Json::is_string),
                  "a mapping of strings; put them in quotes");
  }
  if (IsOneOf(key, {"args", "command", "protocolVersions"}))
    return unless(value.is_array() && holds_only(&Json::is_string), "a list of strings; put them in quotes");
  if (IsOneOf(key, {"name", "namespace", "image", "value", "version", "runtime", "runtimeVersion",
                    "protocolVersion", "storageUri", "uri", "mountPath", "key", "prefix", "regex"}))
    return unless(value.is_string(), "a string; put it in quotes");
  if (IsOneOf(key, {"port", "containerPort"}) || (key == "targetPort" && !value.is_string()))
    return unless(value.is_number_integer() && value >= 1 && value <= 65'535, "from 1 to 65535");
  if (IsOneOf(key, {"replicas", "minReplicas", "maxReplicas", "minReplicaCount", "maxReplicaCount"}))
    return unless(value.is_number_integer() && value >= 0 && value <= 10'000, "from 0 to 10000");
  return "";
}

Result<> CheckFields(const Json& mapping, const std::string& path) {
  for (const auto& [key, value] : mapping.items()) {
    if (const std::string_view type = Expectation(key, value); !type.empty())
      return Fail("{}{}: must be {}", path, key, type);
    Result<> checked = IsMapping(key) ? CheckFields(value, path + key + ".") : Result<>();
    for (size_t i = 0; IsListOfMappings(key) && i < value.size() && checked.ok(); ++i)
      checked = CheckFields(value[i], std::format("{}{}[{}].", path, key, i));
    if (!checked.ok()) return checked;
  }
  return {};
}

}  // namespace

Result<> CheckShape(const Json& object) { return CheckFields(object, ""); }

}  // namespace spillway::convert
