#pragma once

#include <chrono>
#include <tuple>

#include "lib/text/text_file.h"
#include "lib/workload/trace/meaning.h"
#include "lib/workload/trace/spool.h"

// What the reader of each format gives.

namespace spillway {

using Micros = std::chrono::microseconds;

// Times below this, which is in 1990, count from some event and not from the Unix epoch.
inline constexpr std::chrono::years kEarliestDate{20};
// Each series takes a few hundred bytes of memory.
inline constexpr size_t kMaxSeries = 100'000;

// One value read from a trace.
struct Point {
  // For a row that has no value in any of several series.
  static constexpr int kNoSeries = -1;

  Micros time{};
  double value = 0;  // NaN for an empty cell.
  int line = 0;
  int series = 0;  // Which of the trace's columns or label sets it belongs to, below kMaxSeries.

  bool operator<(const Point& other) const {
    return std::tie(time, line, series) < std::tie(other.time, other.line, other.series);
  }
};

// All the points of a trace, and what their values mean.
struct Series {
  Origin origin;
  Meaning meaning;
  bool has_one_step = false;         // Whether all series are known to have bins of the same width.
  std::vector<std::string> remarks;  // What else Trace::reading says.
  Spool<Point> points;               // Already sealed, so ready to read.
};

}  // namespace spillway
