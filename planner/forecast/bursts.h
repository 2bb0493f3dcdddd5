#pragma once

#include <array>
#include <vector>

#include "lib/api/minute.h"
#include "planner/forecast/tuning.h"

namespace spillway {

// A rate, and the share of the time for which it is expected.
struct Spell {
  double rate = 0;
  double share = 0;
};

// The bursts that are part of a service's ordinary traffic, since they come every few minutes.
//
// A burst's size is its height above the minute's mean, divided by the root of that mean. Independent callers
// burst at different times, so four times the traffic has bursts that are twice as high.
class Bursts {
 public:
  // Takes in the next minute. Returns false if it had a burst that is not ordinary.
  bool Add(const Minute& minute);

  // The spells that make up minutes whose mean is `rate`. The last is the calm between the bursts.
  [[nodiscard]] std::vector<Spell> Divide(double rate) const;
  // How far above `rate` an ordinary burst may go.
  [[nodiscard]] double HeightAbove(double rate) const;

 private:
  // Fading sums over the bursts of one size.
  struct Class {
    double share = 0;
    double sizes = 0;  // Each times its share.
  };

  [[nodiscard]] double LargestRepeated() const;

  std::array<double, tuning::kBurstMinutes> latest_{};  // The sizes of the last minutes, newest first.
  std::array<Class, 32> classes_;                       // Each is of sizes 1.4 times those of the one before.
  double minutes_ = 0;                                  // A count that fades as the classes do.
};

}  // namespace spillway
