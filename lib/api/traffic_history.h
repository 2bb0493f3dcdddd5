#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "lib/api/minute.h"

namespace spillway {

// A count of requests, and of those that missed the objective.
struct Misses {
  double requests = 0;
  double missed = 0;
  double late = 0;  // The missed ones that more capacity could have saved.

  static Misses Of(const Traffic& traffic);
  Misses& operator+=(const Misses& other);
  bool operator==(const Misses&) const = default;
};

// What a service did in one hour of the clock.
struct Hour {
  int64_t number = 0;  // Since the Unix epoch.
  Misses misses;
  double node_cost = 0;
  double calls_cost = 0;

  bool operator==(const Hour&) const = default;
};

// A service's last fifteen days: its traffic by the minute, and its misses and cost by the hour. A minute
// that nobody saw is absent, which is not the same as silent. Minutes and hours are numbered from the Unix
// epoch.
class TrafficHistory {
 public:
  // Two weeks, so that a weekly surge can have been seen twice, and a day to spare.
  static constexpr int64_t kMinutesKept = int64_t{15} * 24 * 60;
  // A minute in four bytes, each figure on a logarithmic scale. docs/history.md has the format.
  using Packed = std::array<uint8_t, 4>;

  TrafficHistory() = default;
  // Takes what packed(), hours() and observed_until() gave.
  TrafficHistory(int64_t first, std::deque<Packed> minutes, std::vector<Hour> hours, int64_t observed_until);

  [[nodiscard]] std::optional<Minute> At(int64_t minute) const;
  // Stores a minute, to within 0.04% of its mean and 3% of its peak. Drops what is then too old.
  void Set(int64_t minute, const Minute& traffic);
  // Adds a second to its hour, unless it has been counted. Nodes cost `node_cost` dollars in that second.
  void Count(int64_t second, const Traffic& traffic, double node_cost);
  // Takes from `other` the minutes that are absent here, and the hours of which it has seen more.
  void FillFrom(const TrafficHistory& other);

  [[nodiscard]] int64_t first() const { return first_; }
  // The minute after the last.
  [[nodiscard]] int64_t end() const { return first_ + std::ssize(minutes_); }
  [[nodiscard]] const std::deque<Packed>& packed() const { return minutes_; }
  // In order. An hour in which the gateways were never heard from is left out.
  [[nodiscard]] const std::vector<Hour>& hours() const { return hours_; }
  // The Unix second after the last that `hours` has counted.
  [[nodiscard]] int64_t observed_until() const { return observed_until_; }
  bool operator==(const TrafficHistory&) const = default;

 private:
  void Put(int64_t minute, Packed packed);
  Hour& HourNumbered(int64_t number);

  int64_t first_ = 0;
  std::deque<Packed> minutes_;
  std::vector<Hour> hours_;
  int64_t observed_until_ = 0;
};

// Turns seconds of traffic into a history's minutes. A minute is left absent if most of it was not seen.
class MinuteRecorder {
 public:
  // Adds a second, which must be later than the last. Stores each minute that is over in `history`.
  void Add(int64_t second, const Traffic& traffic, const Grain& grain, TrafficHistory& history);
  // Stores the last minute, though it is not over.
  void Close(const Grain& grain, TrafficHistory& history);

 private:
  int64_t minute_ = 0;
  std::vector<Traffic> seconds_;  // What has been seen of `minute_`.
};

}  // namespace spillway
