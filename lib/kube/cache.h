#pragma once

#include <atomic>
#include <concepts>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "lib/kube/reflector.h"

namespace spillway::kube {

// A collection's objects, kept up to date by a thread of its own and trimmed to a `T` each. While the API
// server is away it keeps what it last saw. Safe to read from any thread; a value never changes once read.
template <typename T>
class Cache {
 public:
  using Pointer = std::shared_ptr<const T>;

  struct Options {
    std::string collection;  // Such as WithQuery(kPods.Collection(ns), "labelSelector", "a=b").
    // Converts an object to the value to keep. Returning nullopt treats the object as absent. Items of
    // built-in kinds lack `kind` and `apiVersion`.
    std::function<std::optional<T>(const Json&)> trim;
    // Optional: computes the index under which Indexed finds a value. An empty index leaves
    // the value unindexed.
    std::function<std::string(const T&)> index;
    // Optional: called on the cache's thread, with no lock held, once the cache shows the change. Null stands
    // for absent. If T has ==, a change that leaves the value equal is not reported.
    std::function<void(const T* before, const T* after)> on_change;
    // Optional: called once, on the cache's thread, when synced() becomes true.
    std::function<void()> on_synced;
    WatchTiming timing;
  };

  Cache(Client& client, Options options) : client_(client), options_(std::move(options)) {}

  // Starts the cache's thread. Call it only after everything that the callbacks use exists.
  void Start() {
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const Mirror mirror{
          .put = [this](const std::string& key, const Json& object) { Put(key, options_.trim(object)); },
          .erase = [this](const std::string& key) { Put(key, std::nullopt); },
          .listed = [this](const std::set<std::string>& keys) { KeepOnly(keys); }};
      Reflect(client_, options_.collection, mirror, options_.timing, doubt_, stop);
    });
  }
  // Stops the cache's thread, and returns promptly once the last callback has ended. Destruction
  // does the same.
  void Stop() { thread_ = {}; }

  // Makes the cache ask the server for any changes that it may have missed. Cheap to call often.
  void Recheck() { doubt_.Raise(); }

  // Whether a first complete list has arrived. Until then, an absence means nothing.
  [[nodiscard]] bool synced() const { return synced_; }

  // The value under a Key(ns, name), or null.
  [[nodiscard]] Pointer Find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : found->second;
  }

  // All returns every value, and Indexed those with the given index. Both are in order of key.
  [[nodiscard]] std::vector<Pointer> All() const {
    const std::scoped_lock lock(mutex_);
    return ListOf(values_);
  }
  [[nodiscard]] std::vector<Pointer> Indexed(const std::string& index) const {
    const std::scoped_lock lock(mutex_);
    const auto found = indexed_.find(index);
    return found == indexed_.end() ? std::vector<Pointer>() : ListOf(found->second);
  }

 private:
  using Values = std::map<std::string, Pointer>;

  static std::vector<Pointer> ListOf(const Values& values) {
    std::vector<Pointer> list;
    list.reserve(values.size());
    for (const auto& [key, value] : values) list.push_back(value);
    return list;
  }

  std::string IndexOf(const Pointer& value) const {
    return value && options_.index ? options_.index(*value) : "";
  }

  void Put(const std::string& key, std::optional<T> value) {
    const Pointer before = Find(key);
    if (!before && !value) return;
    if constexpr (std::equality_comparable<T>) {
      if (before && value && *before == *value) return;
    }
    const Pointer after = value ? std::make_shared<const T>(*std::move(value)) : nullptr;
    Replace(key, before, after);
    if (options_.on_change) options_.on_change(before.get(), after.get());
  }

  void Replace(const std::string& key, const Pointer& before, const Pointer& after) {
    const std::string old_index = IndexOf(before);
    const std::string new_index = IndexOf(after);
    const std::scoped_lock lock(mutex_);
    values_.erase(key);
    if (const auto found = indexed_.find(old_index); found != indexed_.end()) {
      found->second.erase(key);
      if (found->second.empty()) indexed_.erase(found);
    }
    if (after) values_[key] = after;
    if (!new_index.empty()) indexed_[new_index][key] = after;
  }

  void KeepOnly(const std::set<std::string>& keys) {
    // Only this thread writes, so it may read without the lock.
    std::vector<std::string> gone;
    for (const auto& [key, value] : values_) {
      if (!keys.contains(key)) gone.push_back(key);
    }
    for (const std::string& key : gone) Put(key, std::nullopt);
    if (!synced_.exchange(true) && options_.on_synced) options_.on_synced();
  }

  Client& client_;
  const Options options_;
  mutable std::mutex mutex_;
  Values values_;
  std::map<std::string, Values> indexed_;
  Doubt doubt_;
  std::atomic<bool> synced_ = false;
  std::jthread thread_;  // Last, so that it stops before the rest is destroyed.
};

}  // namespace spillway::kube
