#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/units.h"

namespace spillway {

class Fields;

// What the user knows will be needed for a time.
struct Announced {
  double requests_per_second = 0;
  int min_replicas = 0;

  bool operator==(const Announced&) const = default;
};

// One entry of `spec.schedule`: a launch, a match, or the hours of business.
struct ScheduleEntry {
  const std::chrono::time_zone* zone = nullptr;
  std::optional<std::chrono::local_days> date;  // Absent for an entry that repeats.
  std::vector<std::chrono::weekday> days;       // On which a repeating entry starts. Empty for every day.
  std::chrono::minutes time_of_day{};
  Seconds duration{};
  Announced need;

  bool operator==(const ScheduleEntry&) const = default;
};

using Schedule = std::vector<ScheduleEntry>;

// The most that any entry announces for any moment from `from` to `to`.
Announced AnnouncedFor(const Schedule& schedule, TimePoint from, TimePoint to);

ScheduleEntry ReadScheduleEntry(Fields& fields);

}  // namespace spillway
