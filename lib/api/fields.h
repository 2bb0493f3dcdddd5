#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/latency_curve.h"
#include "lib/api/resources.h"
#include "lib/api/units.h"

namespace spillway {

// Inclusive bounds on a number, on a duration in seconds, or on the characters of a string.
struct Range {
  double min = 0;
  double max = 1e6;
};
inline constexpr Range kAnyNumber{.min = -1e9, .max = 1e9};
inline constexpr Range kCount{.min = 1};
inline constexpr Range kPort{.min = 1, .max = 65'535};
inline constexpr Range kText{.max = 253};
inline constexpr Range kRequiredText{.min = 1, .max = 253};
inline constexpr Range kReference{.min = 1, .max = 63};  // The length of another object's name.
inline constexpr Range kTime{.max = 86'400};
inline constexpr Range kPositiveTime{.min = 1e-6, .max = 86'400};

// Reads the fields of one JSON object into C++ values. An absent field leaves its value alone. The first
// mistake is kept with its path and later ones are dropped, so a reader is a plain list of fields.
class Fields {
 public:
  enum class Unknown : uint8_t { kRefuse, kIgnore };
  using Reader = std::function<void(Fields&)>;

  // Runs `reader` over `object`, which stands at `path`.
  static Result<> Parse(const Json& object, std::string path, Unknown unknown, const Reader& reader);
  // Reads a resource's name and namespace, and runs `reader` over its spec.
  static Result<> ParseResource(const Json& object, std::string& ns, std::string& name, const Reader& reader);

  void Read(std::string_view key, bool& value);
  void Read(std::string_view key, int& value, Range range = {});
  void Read(std::string_view key, double& value, Range range = {});
  void Read(std::string_view key, Seconds& value, Range range = kTime);
  void Read(std::string_view key, std::string& value, Range length = {});
  void Read(std::string_view key, std::vector<std::string>& values, Range length = {});
  void Read(std::string_view key, Labels& values);
  void Read(std::string_view key, Resources& values);
  void Read(std::string_view key, Json& value);
  template <typename T, typename... Bounds>
  void Read(std::string_view key, std::optional<T>& value, Bounds... bounds) {
    if (Find(key) != nullptr) Read(key, value.emplace(), bounds...);
  }
  // Like Read, but a missing field is a mistake.
  template <typename T, typename... Bounds>
  void Require(std::string_view key, T& value, Bounds... bounds) {
    if (Expect(key)) Read(key, value, bounds...);
  }

  void Quantity(std::string_view key, double& value);
  void OneOf(std::string_view key, std::string& value, const std::vector<std::string_view>& choices);
  // Reads a required name that is valid both as a label's value and as part of an object's name.
  void Name(std::string_view key, std::string& value);
  // Runs `reader` over the object at `key`, if the field is present.
  void Object(std::string_view key, const Reader& reader);
  // Runs `reader` over each object in the list at `key`.
  void Each(std::string_view key, const Reader& reader, size_t max_items = 256);

  // Accepts unknown fields from here down, as in a pod template.
  void IgnoreOthers() { unknown_ = Unknown::kIgnore; }

  [[nodiscard]] bool Has(std::string_view key) { return Find(key) != nullptr; }
  // Returns whether `key` is present, and records a mistake if it is not.
  bool Expect(std::string_view key);
  // Records a mistake at `key`, or at this object if `key` is empty, unless `holds`.
  void Check(bool holds, std::string_view key, std::string_view problem);

 private:
  Fields(const Json& object, std::string path, Unknown unknown)
      : object_(object), path_(std::move(path)), unknown_(unknown) {}

  const Json* Find(std::string_view key);
  const Json* Find(std::string_view key, bool (Json::*is_right)() const noexcept, std::string_view type);
  void Descend(const Json& child, std::string_view key, const Reader& reader);
  void CheckLength(std::string_view key, std::string_view text, Range length);
  double Within(std::string_view key, double value, Range range);
  [[nodiscard]] std::string PathOf(std::string_view key) const;

  const Json& object_;
  std::string path_;
  Unknown unknown_;
  std::set<std::string, std::less<>> known_;
  std::optional<Error> error_;
};

// Whether `name` is a DNS label of at most `max_length` characters.
bool IsName(std::string_view name, size_t max_length);
// Whether `name` is one or more DNS labels joined by dots.
bool IsObjectName(std::string_view name);
// Whether `text` has only ASCII letters, digits and characters of `others`.
bool IsMadeOf(std::string_view text, std::string_view others);

// Reads quantities by name, such as a container's requests.
Result<Resources> ParseResources(const Json& quantities);
BatchLatency ReadBatchLatency(Fields& fields);
Json ToJson(const Resources& resources);
Json ToJson(const LatencyCurve& curve);

}  // namespace spillway
