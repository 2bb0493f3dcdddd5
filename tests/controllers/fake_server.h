#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <ranges>

#include "lib/kube/client.h"
#include "lib/text/url.h"

namespace spillway {

// An API server in memory, with no other controllers. It stores objects by path, merges patches into them and
// serves watches. What only a real server does, such as validation, is tested against a real one.
class FakeServer final : public kube::Client {
 public:
  FakeServer() : Client({}) {}

  Result<Json> Send(kube::HttpRequest request) override {
    std::unique_lock lock(mutex_);
    const std::string path = request.path.substr(0, request.path.find('?'));
    if (request.on_data) return Watch(path, request, lock);
    if (request.method == "GET") return Read(path, request.path);
    writes_.push_back(request.method + " " + path);
    const Json body = Json::parse(request.body, nullptr, false);
    if (request.method == "POST") return Store(path + "/" + TextAt(body, "/metadata/name"), body);
    const std::string object = ObjectOf(path);
    if (!objects_.contains(object) && request.content_type != "application/apply-patch+yaml")
      return NotFound();
    return request.method == "DELETE" ? Erase(object) : Store(object, body);
  }

  // Makes or patches an object, as someone other than the operator.
  void Put(const std::string& path, const Json& patch) {
    const std::scoped_lock lock(mutex_);
    Store(path, patch);
  }
  // Waits until `watches` caches have seen every change.
  void Settle(size_t watches) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock,
                  [&] { return seen_.size() >= watches && std::ranges::min(seen_) == changes_.size(); });
  }
  // The operator's writes since the last call, each as "METHOD PATH".
  std::vector<std::string> TakeWrites() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(writes_, {});
  }

 private:
  struct Change {
    std::string path;
    Json event;
  };

  static Error NotFound() { return {.message = "not found", .code = kube::kNotFound}; }
  static std::string ObjectOf(const std::string& path) {
    return path.ends_with("/status") || path.ends_with("/scale") ? path.substr(0, path.rfind('/')) : path;
  }
  static std::string Parameter(const std::string& target, const std::string& name) {
    const size_t start = target.find(name + "=");
    if (start == std::string::npos) return "";
    const std::string rest = target.substr(start + name.size() + 1);
    return PercentDecode(rest.substr(0, rest.find('&')));
  }
  // Whether a list of `collection` at `target` has the object. A field selector may have one term.
  static bool Lists(const std::string& collection, const std::string& target, const std::string& path,
                    const Json& object) {
    if (!path.substr(0, path.rfind('/')).ends_with(collection.substr(collection.rfind('/')))) return false;
    const std::string field = Parameter(target, "fieldSelector");
    if (!field.empty()) return field == "spec.nodeName=" + TextAt(object, "/spec/nodeName");
    return std::ranges::all_of(Parameter(target, "labelSelector") | std::views::split(','), [&](auto term) {
      return Holds(std::string(term.begin(), term.end()), At(object, "/metadata/labels"));
    });
  }
  static bool Holds(const std::string& term, const Json& labels) {
    if (term.starts_with('!')) return !labels.contains(term.substr(1));
    if (const size_t in = term.find(" in ("); in != std::string::npos) {
      return labels.contains(term.substr(0, in)) &&
             labels[term.substr(0, in)] == term.substr(in + 5, term.size() - in - 6);
    }
    const size_t sign = term.find_first_of("=<");
    const auto label = labels.find(term.substr(0, sign));
    if (label == labels.end() || sign == std::string::npos) return label != labels.end();
    const std::string value = term.substr(sign + 1);
    return term[sign] == '=' ? *label == value : std::stoll(label->get<std::string>()) < std::stoll(value);
  }

  Result<Json> Read(const std::string& path, const std::string& target) {
    if (const auto found = objects_.find(ObjectOf(path)); found != objects_.end()) return found->second;
    if (Parameter(target, "limit").empty()) return NotFound();
    Json list = {{"metadata", {{"resourceVersion", std::to_string(changes_.size())}}},
                 {"items", Json::array()}};
    for (const auto& [where, object] : objects_) {
      if (Lists(path, target, where, object)) list["items"].push_back(object);
    }
    return list;
  }

  Json Store(const std::string& path, const Json& patch) {
    Json& object = objects_[path];
    const Json spec = At(object, "/spec");
    object.merge_patch(patch);
    Json& metadata = object["metadata"];
    metadata.emplace("name", path.substr(path.rfind('/') + 1));
    metadata.emplace("uid", path);
    metadata["generation"] = metadata.value("generation", 0) + (At(object, "/spec") == spec ? 0 : 1);
    const bool is_released = metadata.contains("deletionTimestamp") && At(metadata, "/finalizers").empty();
    return is_released ? Erase(path) : Announce("MODIFIED", path, object);
  }

  Json Erase(const std::string& path) { return Announce("DELETED", path, objects_.extract(path).mapped()); }

  Json Announce(const char* type, const std::string& path, Json& object) {
    object["metadata"]["resourceVersion"] = std::to_string(changes_.size() + 1);
    changes_.push_back({.path = path, .event = {{"type", type}, {"object", object}}});
    changed_.notify_all();
    return object;
  }

  Json Watch(const std::string& collection, const kube::HttpRequest& request,
             std::unique_lock<std::mutex>& lock) {
    const auto seen = seen_.insert(seen_.end(), std::stoul(Parameter(request.path, "resourceVersion")));
    changed_.notify_all();
    while (changed_.wait(lock, request.stop, [&] { return *seen < changes_.size(); })) {
      const auto& [path, event] = changes_[*seen];
      if (Lists(collection, request.path, path, event["object"])) request.on_data(Dump(event) + "\n");
      if (++*seen == changes_.size()) changed_.notify_all();
    }
    seen_.erase(seen);
    return {};
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Json> objects_;
  std::vector<Change> changes_;
  std::list<size_t> seen_;  // By each open watch, of the changes.
  std::vector<std::string> writes_;
};

}  // namespace spillway
