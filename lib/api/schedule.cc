#include "lib/api/schedule.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "lib/api/fields.h"

namespace spillway {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 7> kDayNames = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
constexpr Range kDuration{.min = 60, .max = 14 * 86'400};

// A time that the clocks skip starts when they change, and one that they repeat starts at its first coming.
bool Overlaps(const ScheduleEntry& entry, chrono::local_days day, TimePoint from, TimePoint to) {
  const TimePoint start = entry.zone->to_sys(day + entry.time_of_day, chrono::choose::earliest);
  return start <= to && from < start + entry.duration;
}

bool Overlaps(const ScheduleEntry& entry, TimePoint from, TimePoint to) {
  if (entry.date) return Overlaps(entry, *entry.date, from, to);
  const auto day_of = [&](TimePoint time) {
    return chrono::floor<chrono::days>(entry.zone->to_local(chrono::floor<chrono::seconds>(time)));
  };
  for (chrono::local_days day = day_of(from - entry.duration), last = day_of(to); day <= last; ++day) {
    const bool starts = entry.days.empty() || std::ranges::count(entry.days, chrono::weekday(day)) > 0;
    if (starts && Overlaps(entry, day, from, to)) return true;
  }
  return false;
}

// Whether all of `text` has `format`, with every number at its full width.
template <typename Time>
bool ReadExactly(const std::string& text, const char* format, size_t width, Time& time) {
  std::istringstream stream(text);
  return text.size() == width && stream >> chrono::parse(format, time) && stream.peek() == EOF;
}

void ReadStart(Fields& fields, ScheduleEntry& entry) {
  std::string start;
  fields.Require("start", start, kText);
  chrono::local_time<chrono::minutes> once;
  if (ReadExactly(start, "%FT%R", std::size("2027-03-01T09:00") - 1, once)) {
    entry.date = chrono::floor<chrono::days>(once);
    entry.time_of_day = once - *entry.date;
    return;
  }
  fields.Check(ReadExactly(start, "%R", std::size("09:00") - 1, entry.time_of_day) && entry.time_of_day < 24h,
               "start", "must be a local time such as 09:00, or a date and time such as 2027-03-01T09:00");
}

void ReadDays(Fields& fields, ScheduleEntry& entry) {
  std::vector<std::string> names;
  fields.Read("days", names, kText);
  fields.Check(!fields.Has("days") || (!entry.date && !names.empty() && names.size() <= kDayNames.size()),
               "days", "must list one to seven days, and needs a start that has no date");
  for (const std::string& name : names) {
    const auto day = static_cast<unsigned>(std::ranges::find(kDayNames, name) - kDayNames.begin());
    fields.Check(day < kDayNames.size(), "days", "must each be Mon, Tue, Wed, Thu, Fri, Sat or Sun");
    entry.days.emplace_back(day);
  }
}

void ReadZone(Fields& fields, ScheduleEntry& entry) {
  std::string name;
  fields.Require("timeZone", name, kReference);
  try {
    entry.zone = chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    fields.Check(false, "timeZone", "must name a zone of the IANA database, such as Europe/Berlin or UTC");
  }
}

}  // namespace

Announced AnnouncedFor(const Schedule& schedule, TimePoint from, TimePoint to) {
  Announced most;
  for (const ScheduleEntry& entry : schedule) {
    if (!Overlaps(entry, from, to)) continue;
    most.requests_per_second = std::max(most.requests_per_second, entry.need.requests_per_second);
    most.min_replicas = std::max(most.min_replicas, entry.need.min_replicas);
  }
  return most;
}

ScheduleEntry ReadScheduleEntry(Fields& fields) {
  ScheduleEntry entry;
  std::string only_for_people;
  fields.Read("name", only_for_people, kText);
  ReadStart(fields, entry);
  ReadDays(fields, entry);
  ReadZone(fields, entry);
  fields.Require("duration", entry.duration, kDuration);
  fields.Read("requestsPerSecond", entry.need.requests_per_second);
  fields.Read("minReplicas", entry.need.min_replicas, Range{.max = 10'000});
  fields.Check(fields.Has("requestsPerSecond") || fields.Has("minReplicas"), "",
               "needs requestsPerSecond, minReplicas or both");
  return entry;
}

}  // namespace spillway
