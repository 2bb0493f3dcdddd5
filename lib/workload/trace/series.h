#pragma once

#include <chrono>
#include <tuple>

#include "lib/text/text_file.h"
#include "lib/workload/trace/options.h"
#include "lib/workload/trace/spool.h"

// A trace between its file and its arrivals: what each format's reader gives, and how that becomes counts.

namespace spillway {

using Micros = std::chrono::microseconds;

// One value read from a trace file.
struct Point {
  Micros time{};
  double value = 0;
  int line = 0;
  int series = 0;  // Which of the file's columns or label sets it belongs to.

  bool operator<(const Point& other) const {
    return std::tie(time, line, series) < std::tie(other.time, other.line, other.series);
  }
};

// All the points of a trace file, and what their values mean.
struct Series {
  TraceKind kind = TraceKind::kLog;
  Seconds rate_period = 1s;  // Rates are requests per this long.
  Spool<Point> points;       // Already sealed, so ready to read.
};

// Requests by bin, or by instant for a log, whose `width` is zero. Points with the same time add up.
struct Bins {
  Micros first{};
  Micros end{};
  Micros width{};
  Spool<Point> counts;
};

// A Prometheus answer is often one line, and is read whole.
inline constexpr size_t kMaxAnswerMebibytes = 32;

// Whether `file` holds JSON, and so is for ReadPrometheusAnswer.
bool IsJson(TextFile& file);
Result<Series> ReadPrometheusAnswer(TextFile& file, const TraceOptions& options);

class CsvFile;
namespace trace_table {
bool IsTimeName(std::string_view column);
Result<Series> Read(CsvFile& table, const TraceOptions& options);
}  // namespace trace_table

// Finds the width of the bins and what each holds. Errors name lines of `file`.
Result<Bins> ToBins(Series series, const TextFile& file, const TraceOptions& options);

}  // namespace spillway
