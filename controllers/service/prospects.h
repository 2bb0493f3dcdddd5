#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "planner/forecast/prospect.h"

namespace spillway {

// Each service's latest prospect, by key. They change too often for the status, so metrics read them here.
// Safe to use from any thread.
class Prospects {
 public:
  void Set(const std::string& key, const std::optional<Prospect>& prospect) {
    const std::scoped_lock lock(mutex_);
    if (prospect) {
      prospects_[key] = *prospect;
    } else {
      prospects_.erase(key);
    }
  }
  void Clear() {
    const std::scoped_lock lock(mutex_);
    prospects_.clear();
  }
  [[nodiscard]] std::optional<Prospect> Find(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = prospects_.find(key);
    return found == prospects_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Prospect> prospects_;
};

}  // namespace spillway
