#pragma once

#include <deque>
#include <optional>

#include "planner/forecast/seasons.h"
#include "planner/forecast/surges.h"
#include "planner/forecast/tracker.h"

namespace spillway {

// The level of a service's traffic, through its sudden changes.
//
// A minute that is far from what was expected starts a shift: the level is tracked afresh from there, and the
// old one is set aside. If traffic soon comes back, the old level is taken up again, so that neither a spike
// nor an outage leaves a mark on it. A rise is also noted as a surge.
class Level {
 public:
  // What to expect of the traffic's mean, in rows a second.
  struct Estimate {
    double ahead = 0;      // One start-up from now.
    double meanwhile = 0;  // The most at any time until then.
    double calm = 0;       // What a surge would come on top of.
    bool operator==(const Estimate&) const = default;
  };
  // A rate that was measured over some seconds.
  struct Reading {
    double rate = 0;
    double seconds = 60;
    double rows_per_request = 1;
  };

  // Takes in a minute, which must be later than the last. Forecasts are needed `lead` minutes ahead.
  void Add(int64_t minute, const Minute& traffic, int lead, double rows_per_request, Surges& surges);

  // The estimate for `lead` minutes after the last. It allows for `latest`, a reading since then.
  [[nodiscard]] Estimate Expect(int lead, const std::optional<Reading>& latest) const;
  // The highest rate that would be no surprise in a burst of `seconds`, where the mean is `rate`.
  [[nodiscard]] double HighestUsual(double rate, double seconds, double rows_per_request) const;

  [[nodiscard]] bool is_known() const { return tracker_.has_level(); }
  [[nodiscard]] double ErrorAt(double rate) const { return tracker_.ErrorAt(rate); }
  [[nodiscard]] const Bursts& bursts() const { return bursts_; }
  // The minute in which the present shift began, if the level has risen.
  [[nodiscard]] std::optional<int64_t> risen_at() const;

 private:
  struct Shift {
    int64_t onset = 0;
    Tracker before;
  };

  [[nodiscard]] bool Fits(const Tracker& tracker, const Reading& reading) const;
  [[nodiscard]] bool HasComeBack(const Reading& reading) const;
  [[nodiscard]] double SteadyRise(int lead, double rows_per_request) const;

  Tracker tracker_;
  std::optional<Shift> shift_;
  Seasons seasons_;
  Bursts bursts_;
  int64_t latest_ = 0;        // The last minute that was added.
  int silent_minutes_ = 0;    // How many in a row have had no request.
  std::deque<double> rates_;  // Of the last few minutes.
  double jitter_ = 0;         // The variance of a minute around its neighbours.
  double steady_rise_ = 0;    // See SteadyRise.
};

}  // namespace spillway
