#pragma once

#include <array>
#include <cstdint>

#include "lib/api/units.h"

namespace spillway {

// Counts durations from 10 µs to an hour in fixed memory, to within 1%.
class Histogram {
 public:
  void Add(Seconds duration);
  void Add(const Histogram& other);

  [[nodiscard]] int64_t count() const { return count_; }
  // The duration that `percentile` percent of those added do not exceed; zero if there are none.
  [[nodiscard]] Seconds Percentile(double percentile) const;

 private:
  std::array<int64_t, 2000> bins_{};
  int64_t count_ = 0;
  Seconds longest_{};
};

}  // namespace spillway
