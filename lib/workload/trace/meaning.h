#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/workload/trace/options.h"

namespace spillway {

// What the values of a trace stand for.
struct Meaning {
  TraceKind kind = TraceKind::kCounts;
  Seconds rate_period = 1s;  // Rates are requests per this long.
  bool is_guess = false;     // Whether the values might yet show that they are a running total.

  // In words: "requests per second".
  [[nodiscard]] std::string Text() const;
  bool operator==(const Meaning&) const = default;
};

// The end of an error about values whose meaning is open.
inline constexpr std::string_view kAskForKind =
    "Pass --trace-kind counts (requests in each bin), rates (per second) or counter (a running total)";

// The meaning of a trace that the user says is of `kind`. What was `found` adds the period of its rates.
Meaning Declared(TraceKind kind, const std::optional<Meaning>& found);

// What a PromQL expression or a bare metric gives, if its text leaves no doubt.
std::optional<Meaning> MeaningOfQuery(std::string_view query);

// Reads a duration, which as in PromQL may also be in days or weeks: "90s", "1h30m", "7d", "2w".
Result<Seconds> ParsePromQlDuration(std::string_view text);

}  // namespace spillway
