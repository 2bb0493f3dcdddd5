#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/api/json.h"
#include "lib/api/units.h"

namespace spillway::kube {

// One entry of a resource's `status.conditions`.
struct Condition {
  std::string type;
  std::optional<bool> status;  // Absent for Unknown.
  std::string reason;          // One CamelCase word.
  std::string message;
  int64_t observed_generation = 0;
};

// Puts `condition` in a status's `conditions`, which may be null. The transition time moves only when the
// status does. Returns whether the condition is new or its status or reason changed: news worth an Event.
bool SetCondition(Json& conditions, const Condition& condition, TimePoint now);

// Whether `conditions`, such as a Pod's or a Node's, has `type` with the status "True".
bool IsTrue(const Json& conditions, std::string_view type);

}  // namespace spillway::kube
