#pragma once

#include <vector>

#include "lib/api/traffic_history.h"
#include "planner/forecast/bursts.h"

namespace spillway {

// The rises that came too suddenly for a Tracker, and when the next ones may come.
//
// A node that is ordered once a surge has begun misses its first start-up. So a surge is worth buying for
// only in advance, and only if it will come again: on the clock, or often enough at any time.
class Surges {
 public:
  // What may happen in one minute.
  struct Threat {
    std::vector<Spell> spells;  // The rates are above that of the calm traffic.
    int64_t period = 0;         // In minutes, of the likeliest surge that is on the clock. Zero if none is.
  };

  // Notes that `minute` was part of a surge above the rate `base`, and reached `peak`.
  void Add(int64_t minute, double base, double peak);

  // The surges that may be under way in the minute `target`, of those that begin in the minute `from` or
  // later. `history` must hold the minutes that were added.
  Threat ThreatAt(int64_t target, int64_t from, const TrafficHistory& history);

  // The rows above its base that the second largest surge had in its first `minutes`.
  [[nodiscard]] double RowsTakenBySurprise(int minutes, const TrafficHistory& history) const;

 private:
  // The times at which a surge has recurred.
  struct Pattern {
    int64_t period = 0;  // Zero for a surge that is not on the clock.
    int tolerance = 0;   // How many minutes early or late a sighting may be.
    int sightings = 0;
    int64_t first = 0;  // The onsets of the first and last sightings.
    int64_t last = 0;
    bool is_firm = false;  // Whether it is too good to be a coincidence.
  };
  struct Surge {
    int64_t onset = 0;
    int length = 0;  // In minutes.
    double base = 0;
    double height = 0;  // Of its peak above the base.
    Pattern pattern;
    double chance = 0;  // That one like it begins in any given minute, off the clock.
  };

  void FindPatterns();
  [[nodiscard]] Pattern LikeliestPattern(const Surge& surge) const;
  void ForgetOne();
  void AddOnTheClock(int64_t target, int64_t from, const TrafficHistory& history, Threat& threat) const;
  [[nodiscard]] double ChanceAtAnyTime(const Surge& surge, int64_t now) const;
  void AddAtAnyTime(int64_t target, int64_t from, const TrafficHistory& history, Threat& threat) const;
  [[nodiscard]] bool IsDayOff(const Pattern& pattern, int64_t due, const TrafficHistory& history) const;
  [[nodiscard]] bool IsBroken(const Pattern& pattern, const TrafficHistory& history) const;

  std::vector<Surge> surges_;  // Oldest first.
  int64_t chances_at_ = 0;     // The minute for which their chances were worked out.
  bool has_patterns_ = true;   // False while a surge is too new to have been compared with the others.
};

}  // namespace spillway
