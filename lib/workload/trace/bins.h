#pragma once

#include "lib/workload/trace/series.h"

namespace spillway {

// The requests in a stretch of time, or at an instant if the length is zero.
struct Bin {
  Micros start{};
  Micros length{};
  double count = 0;
  int line = 0;

  [[nodiscard]] Micros end() const { return start + length; }
  bool operator<(const Bin& other) const {
    return std::tie(start, length, line) < std::tie(other.start, other.length, other.line);
  }
};

// The requests of all of a trace's series together.
struct Bins {
  Micros first{};
  Micros end{};
  Micros width{};       // The usual one. Zero for a log.
  Spool<Bin> counts;    // No two overlap.
  std::string reading;  // How the points became these, for people.
};

// Finds the width of each series' bins and what they hold, and adds the series up.
Result<Bins> ToBins(const Series& series, const TraceOptions& options);

}  // namespace spillway
