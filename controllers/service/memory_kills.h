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

  // Takes those sizes, and larger ones, out of the profiles. A shape keeps its smallest size.
  void StepBelow(const InferenceService& service, std::vector<ModelProfile>& profiles) const;
  // Adds the kills that `pods` show in `plan`, which was made for `service`. Gives a sentence for each that
  // is news.
  std::vector<std::string> Note(const InferenceService& service, const Plan& plan, const Pods& pods);

  // Null if there are none.
  [[nodiscard]] Json Status() const { return kills_.empty() ? Json() : Json(kills_); }

 private:
  std::vector<Json> kills_;
};

}  // namespace spillway
