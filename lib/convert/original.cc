#include "lib/convert/original.h"

#include <algorithm>
#include <array>

#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

// Records that Kubernetes' own programs keep in annotations. They are not the user's settings.
constexpr auto kBookkeeping = std::to_array<std::string_view>(
    {"kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision",
     "autoscaling.alpha.kubernetes.io/conditions", "autoscaling.alpha.kubernetes.io/current-metrics"});

std::string KeyOf(const Json& object) {
  return TextAt(object, "/metadata/namespace") + "/" + TitleOf(object);
}

}  // namespace

std::string TitleOf(const Json& object) {
  return TextAt(object, "/kind") + " " + TextAt(object, "/metadata/name");
}

void Notes::AddIfUnread(const Json& object) {
  if (!read_.contains(KeyOf(object))) dropped_.Add({"- " + TitleOf(object) + ": it is left as it is"});
}

std::string Notes::Text() const {
  const std::string dropped = dropped_.Text();
  const std::string checks = checks_.Text();
  return (dropped.empty() ? "" : "Not carried over:\n" + dropped) +
         (checks.empty() ? "" : "To check:\n" + checks);
}

Original::Original(Json object, Notes& notes)
    : rest_(std::move(object)), title_(TitleOf(rest_)), notes_(notes) {
  notes.read_.insert(KeyOf(rest_));
  for (const char* pointer : {"/apiVersion", "/kind"}) Take(pointer);
  if (!Peek("/metadata/annotations").is_object()) return;
  for (const std::string_view key : kBookkeeping) rest_["metadata"]["annotations"].erase(key);
}

Json Original::Take(const std::string& pointer) {
  Json value = Peek(pointer);
  const Json::json_pointer path(pointer);
  if (!value.is_null()) rest_[path.parent_pointer()].erase(path.back());
  return value;
}

Json Original::TakeEach(const std::string& pointer, std::initializer_list<const char*> keys) {
  Json taken = Json::object();
  for (const char* key : keys) {
    if (Json value = Take(pointer + "/" + key); !value.is_null()) taken[key] = std::move(value);
  }
  return taken;
}

void Original::TakeDefaults(const std::string& pointer, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) {
    if (const std::string field = std::format("{}/{}", pointer, key); Peek(field) == value) Take(field);
  }
}

void Original::Drop(std::string_view what, std::string_view why) {
  notes_.dropped_.Add({std::format("- {}, {}: {}", title_, what, why)});
}

void Original::DropRest(const std::string& pointer, const Reasons& reasons) {
  std::string path = pointer + "/";
  std::ranges::replace(path, '/', '.');
  const Json rest = pointer.empty() ? std::exchange(rest_, nullptr) : Take(pointer);
  for (const auto& [key, value] : rest.items()) {
    if (value.empty()) continue;
    const auto reason = reasons.find(key);
    Drop(path.substr(1) + key, reason == reasons.end() ? "Spillway has nothing like it" : reason->second);
  }
}

void Original::DropMetadata() {
  const Json metadata = Take("/metadata");
  for (const std::string field : {"labels", "annotations"}) {
    std::vector<std::string> keys;
    for (const auto& [key, value] : At(metadata, "/" + field).items()) keys.push_back(key);
    // Copying the labels or annotations of Helm, Argo CD or external-dns would make that tool claim
    // the new object.
    if (!keys.empty()) Drop(field + " " + Join(keys, ", "), "other tools may know the original by them");
  }
  Take("/status");
}

void Original::Check(std::string_view advice) {
  notes_.checks_.Add({std::format("- {}: {}", title_, advice)});
}

}  // namespace spillway::convert
