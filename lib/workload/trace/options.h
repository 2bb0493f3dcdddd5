#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/units.h"
#include "lib/text/dates.h"

namespace spillway {

// What a row of a trace stands for.
enum class TraceKind : uint8_t {
  kLog,      // One request.
  kCounts,   // The requests in a bin.
  kRates,    // The requests per second in a bin.
  kCounter,  // The requests so far, as a Prometheus counter has them.
};

// What to make of the time for which a trace has no data.
enum class Gaps : uint8_t {
  kSilence,  // No requests came.
  kSkip,     // Data was lost, and long gaps are cut out of the replay.
  kUnknown,  // Data was lost, and a history leaves those minutes out.
};

// A test of a table's rows, as --where gives it. A row must match one of a column's plain conditions, and
// none of the negated ones.
struct RowCondition {
  std::string column;
  std::string value;  // A final "*" stands for any ending.
  bool is_negated = false;
};

// How to read a trace file, which part of it to use, and by what factor to scale its traffic.
struct TraceOptions {
  double scale = 1;
  Seconds from{0};  // From the trace's first row.
  Seconds duration{kUnlimited};

  // The rest are needed only where the file leaves them open, and an error then names the one to set.
  std::optional<TraceKind> kind;
  std::vector<std::string> time_columns;    // Added up, as a date and a time of day are.
  std::vector<std::string> value_columns;   // Added up.
  std::vector<std::string> series_columns;  // Their cells name the series that a row belongs to.
  std::vector<RowCondition> where;
  std::optional<Gaps> gaps;
  std::optional<Seconds> time_unit;  // Of times that are plain numbers.
  std::optional<Seconds> bin;
  std::optional<DateOrder> date_order;
  char decimal_mark = 0;
  bool sum_rows = false;   // Whether rows with the same time are added up.
  int prefix_block = 512;  // The tokens in each block that a language model's prefixes list.
};

}  // namespace spillway
