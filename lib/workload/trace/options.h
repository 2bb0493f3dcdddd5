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

// How to read a trace file, which part of it to use, and by what factor to scale its traffic.
struct TraceOptions {
  double scale = 1;
  Seconds from{0};  // From the trace's first row.
  Seconds duration{kUnlimited};

  // The rest are needed only where the file leaves them open, and an error then names the one to set.
  std::optional<TraceKind> kind;
  std::string time_column;
  std::vector<std::string> value_columns;  // Added up.
  std::optional<Seconds> time_unit;        // Of times that are plain numbers.
  std::optional<Seconds> bin;
  std::optional<DateOrder> date_order;
  char decimal_mark = 0;
  bool sum_rows = false;   // Whether rows with the same time are added up.
  int prefix_block = 512;  // The tokens in each block that a language model's prefixes list.
};

}  // namespace spillway
