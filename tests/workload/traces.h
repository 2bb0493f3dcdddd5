#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

#include "lib/workload/trace/trace.h"

namespace spillway {

inline Result<Trace> OpenText(std::string_view text, const TraceOptions& options = {}) {
  const std::filesystem::path path = std::format("{}{}-trace.csv", testing::TempDir(), getpid());
  std::ofstream(path, std::ios::binary) << text;
  Result<Trace> trace = Trace::Open(path, options);
  std::filesystem::remove(path);
  return trace;
}

inline std::vector<double> Times(const Trace& trace, uint64_t seed = 1) {
  std::vector<double> times;
  Arrivals arrivals = trace.Replay(seed);
  for (TimePoint time = arrivals.Next(); time != kNever; time = arrivals.Next()) {
    times.push_back(time.time_since_epoch().count());
  }
  return times;
}

inline std::vector<int> Counts(const Trace& trace, Seconds bin) {
  std::vector<int> counts(static_cast<size_t>(std::ceil(trace.duration() / bin)));
  for (const double time : Times(trace)) ++counts.at(static_cast<size_t>(time / bin.count()));
  return counts;
}

struct Case {
  std::string_view name;
  std::string text;
  TraceOptions options{};
};

// Expects that each case is read as `requests` in `duration`.
inline void ExpectAllRead(std::initializer_list<Case> cases, int64_t requests, Seconds duration) {
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name);
    const Result<Trace> trace = OpenText(c.text, c.options);
    EXPECT_TRUE(trace.ok()) << trace.error().message;
    if (!trace.ok()) continue;
    EXPECT_EQ(trace->requests(), requests) << trace->reading();
    EXPECT_EQ(trace->duration().count(), duration.count()) << trace->reading();
  }
}

// The error for `text`, or else how it was read.
inline std::string Refusal(std::string_view text, const TraceOptions& options = {}) {
  const Result<Trace> trace = OpenText(text, options);
  return trace.ok() ? "was read as " + trace->reading() : trace.error().message;
}

}  // namespace spillway
