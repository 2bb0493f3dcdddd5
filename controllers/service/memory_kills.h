#pragma once

#include <string>
#include <vector>

#include "controllers/service/observation.h"

namespace spillway {

// The batch sizes at which a service's replicas have been killed for memory: `status.outOfMemory`. An entry
// lasts until its variant's revision or template changes.
class MemoryKills {
 public:
  explicit MemoryKills(const Json& status);

  // Removes from `profiles` the batch sizes that caused a kill, and all larger ones. A shape always keeps
  // its smallest size.
  void StepBelow(const InferenceService& service, std::vector<ModelProfile>& profiles) const;
  // Records the kills that `pods` show under `plan`, which was made for `service`. Returns a message for each
  // kill that was not known before.
  std::vector<std::string> Note(const InferenceService& service, const Plan& plan, const Pods& pods);

  // The value of `status.outOfMemory`. Null if there are no kills.
  [[nodiscard]] Json Status() const { return kills_.empty() ? Json() : Json(kills_); }

 private:
  std::vector<Json> kills_;
};

}  // namespace spillway
