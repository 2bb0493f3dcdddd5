#include "lib/api/fields.h"

#include <algorithm>
#include <cctype>
#include <ranges>

namespace spillway {
namespace {

constexpr size_t kMaxNameLength = 40;

Result<double> QuantityOf(const Json& value) {
  return ParseQuantity(value.is_string() ? value.get<std::string>() : Dump(value));
}

}  // namespace

Result<> Fields::Parse(const Json& object, std::string path, Unknown unknown, const Reader& reader) {
  if (!object.is_object()) return Fail("{}: must be a mapping", path);
  Fields fields(object, std::move(path), unknown);
  reader(fields);
  // A misspelt field comes before other mistakes, since it is what makes a required one seem missing.
  for (const auto& [key, value] : object.items()) {
    if (fields.unknown_ == Unknown::kRefuse && !fields.known_.contains(key)) {
      return Fail("{}: unknown field", fields.PathOf(key));
    }
  }
  if (fields.error_) return *fields.error_;
  return {};
}

Result<> Fields::ParseResource(const Json& object, std::string& ns, std::string& name, const Reader& reader) {
  ns = "default";
  // An object straight from the API server has been pruned of typos. What is unknown there is a newer CRD's.
  const bool is_stored = At(object, "/metadata").contains("managedFields");
  return Parse(object, "", is_stored ? Unknown::kIgnore : Unknown::kRefuse, [&](Fields& top) {
    top.known_ = {"apiVersion", "kind", "status"};
    top.Expect("metadata");
    top.Object("metadata", [&](Fields& metadata) {
      metadata.known_ = {"annotations",
                         "creationTimestamp",
                         "deletionGracePeriodSeconds",
                         "finalizers",
                         "deletionTimestamp",
                         "generateName",
                         "generation",
                         "labels",
                         "managedFields",
                         "selfLink",
                         "ownerReferences",
                         "resourceVersion",
                         "uid"};
      metadata.Read("namespace", ns);
      metadata.Check(ns.empty() || IsName(ns, 63), "namespace", "must be a DNS label");
      metadata.Require("name", name, kRequiredText);
      metadata.Check(IsObjectName(name), "name",
                     "must be lower-case letters, digits, and inner hyphens and dots");
    });
    if (top.Expect("spec")) top.Object("spec", reader);
  });
}

void Fields::Read(std::string_view key, bool& value) {
  if (const Json* found = Find(key, &Json::is_boolean, "true or false")) value = found->get<bool>();
}

void Fields::Read(std::string_view key, int& value, Range range) {
  if (const Json* found = Find(key, &Json::is_number_integer, "a whole number")) {
    value = static_cast<int>(Within(key, found->get<double>(), range));
  }
}

void Fields::Read(std::string_view key, double& value, Range range) {
  if (const Json* found = Find(key, &Json::is_number, "a number")) {
    value = Within(key, found->get<double>(), range);
  }
}

void Fields::Read(std::string_view key, Seconds& value, Range range) {
  const Json* found = Find(key, &Json::is_string, "a duration with a unit, such as 300ms");
  if (found == nullptr) return;
  const Result<Seconds> parsed = ParseDuration(found->get<std::string>());
  if (!parsed.ok()) return Check(false, key, parsed.error().message);
  value = std::clamp(*parsed, Seconds(range.min), Seconds(range.max));
  Check(value == *parsed, key,
        std::format("must be from {} to {}", FormatDuration(Seconds(range.min)),
                    FormatDuration(Seconds(range.max))));
}

void Fields::Read(std::string_view key, std::string& value, Range length) {
  const Json* found = Find(key, &Json::is_string, "a string; put it in quotes");
  if (found == nullptr) return;
  value = found->get<std::string>();
  CheckLength(key, value, length);
}

void Fields::Read(std::string_view key, std::vector<std::string>& values, Range length) {
  const Json* found = Find(key, &Json::is_array, "a list");
  if (found == nullptr) return;
  if (!std::ranges::all_of(*found, &Json::is_string)) return Check(false, key, "must hold only strings");
  found->get_to(values);
  for (const std::string& value : values) CheckLength(key, value, length);
}

void Fields::Read(std::string_view key, Labels& values) {
  Object(key, [&](Fields& fields) {
    for (const auto& [name, value] : fields.object_.items()) {
      if (fields.Has(name)) fields.Read(name, values[name]);
    }
  });
}

void Fields::Read(std::string_view key, Resources& values) {
  Object(key, [&](Fields& fields) {
    for (const auto& [name, value] : fields.object_.items()) {
      if (fields.Has(name)) fields.Quantity(name, values[name]);
    }
  });
}

void Fields::Read(std::string_view key, Json& value) {
  if (const Json* found = Find(key)) value = *found;
}

void Fields::Quantity(std::string_view key, double& value) {
  const Json* found = Find(key);
  if (found == nullptr) return;
  // A CRD has no type for "any number or a string".
  if (found->is_number_float()) return Check(false, key, "must be a whole number or a string, such as 500m");
  if (found->is_number()) Within(key, found->get<double>(), {.max = 1e15});
  const Result<double> parsed = QuantityOf(*found);
  if (!parsed.ok()) return Check(false, key, parsed.error().message);
  value = *parsed;
}

void Fields::OneOf(std::string_view key, std::string& value, const std::vector<std::string_view>& choices) {
  if (!Has(key)) return;
  Read(key, value);
  Check(std::ranges::count(choices, value) > 0, key, "must be one of " + Dump(choices));
}

void Fields::Name(std::string_view key, std::string& value) {
  Require(key, value);
  Check(IsName(value, kMaxNameLength), key,
        std::format("must be at most {} lower-case letters, digits and inner hyphens", kMaxNameLength));
}

void Fields::Object(std::string_view key, const Reader& reader) {
  if (const Json* found = Find(key)) Descend(*found, key, reader);
}

void Fields::Each(std::string_view key, const Reader& reader, size_t max_items) {
  const Json* found = Find(key, &Json::is_array, "a list");
  if (found == nullptr) return;
  if (found->size() > max_items) {
    return Check(false, key, std::format("may have at most {} items", max_items));
  }
  for (size_t i = 0; i < found->size(); ++i) Descend((*found)[i], std::format("{}[{}]", key, i), reader);
}

bool Fields::Expect(std::string_view key) {
  const bool present = Has(key);
  Check(present, key, "is required");
  return present;
}

void Fields::Check(bool holds, std::string_view key, std::string_view problem) {
  if (!holds && !error_) error_ = Fail("{}: {}", PathOf(key), problem);
}

const Json* Fields::Find(std::string_view key) {
  known_.emplace(key);
  const auto found = object_.find(key);
  return found == object_.end() || found->is_null() ? nullptr : &*found;
}

const Json* Fields::Find(std::string_view key, bool (Json::*is_right)() const noexcept,
                         std::string_view type) {
  const Json* found = Find(key);
  if (found == nullptr || (found->*is_right)()) return found;
  Check(false, key, std::format("must be {}", type));
  return nullptr;
}

void Fields::Descend(const Json& child, std::string_view key, const Reader& reader) {
  const Result<> read = Parse(child, PathOf(key), unknown_, reader);
  if (!read.ok() && !error_) error_ = read.error();
}

void Fields::CheckLength(std::string_view key, std::string_view text, Range length) {
  const auto starts_character = [](unsigned char byte) { return byte < 0x80 || byte >= 0xC0; };
  const auto count = static_cast<double>(std::ranges::count_if(text, starts_character));
  if (count >= length.min && count <= length.max) return;
  Check(false, key, std::format("must have from {:.0f} to {:.0f} characters", length.min, length.max));
}

double Fields::Within(std::string_view key, double value, Range range) {
  if (value >= range.min && value <= range.max) return value;
  Check(false, key, std::format("must be from {:.10g} to {:.10g}", range.min, range.max));
  return range.min;
}

std::string Fields::PathOf(std::string_view key) const {
  return std::format("{}{}{}", path_, path_.empty() || key.empty() ? "" : ".", key);
}

bool IsName(std::string_view name, size_t max_length) {
  return !name.empty() && name.size() <= max_length && !name.starts_with('-') && !name.ends_with('-') &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool IsObjectName(std::string_view name) {
  const auto is_label = [](auto part) { return IsName({part.begin(), part.end()}, part.size()); };
  return std::ranges::all_of(std::views::split(name, '.'), is_label);
}

bool IsMadeOf(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || others.find(c) != std::string_view::npos;
  });
}

Result<Resources> ParseResources(const Json& quantities) {
  Resources resources;
  for (const auto& [name, value] : quantities.items()) {
    const Result<double> amount = QuantityOf(value);
    if (!amount.ok()) return amount.error();
    resources[name] = *amount;
  }
  return resources;
}

BatchLatency ReadBatchLatency(Fields& fields) {
  BatchLatency batch;
  fields.Require("size", batch.size, kCount);
  fields.Require("p50", batch.p50, kPositiveTime);
  fields.Require("p99", batch.p99, kPositiveTime);
  fields.Check(batch.p99 >= batch.p50, "p99", "must be at least p50");
  return batch;
}

Json ToJson(const Resources& resources) {
  Json json = Json::object();
  for (const auto& [name, amount] : resources) json[name] = FormatQuantity(amount);
  return json;
}

Json ToJson(const LatencyCurve& curve) {
  Json json = Json::array();
  for (const BatchLatency& batch : curve) {
    json.push_back(
        {{"size", batch.size}, {"p50", FormatDuration(batch.p50)}, {"p99", FormatDuration(batch.p99)}});
  }
  return json;
}

}  // namespace spillway
