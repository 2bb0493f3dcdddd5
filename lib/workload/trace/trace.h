#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "lib/api/units.h"
#include "lib/workload/trace/options.h"
#include "lib/workload/trace/spool.h"

namespace spillway {

struct PrometheusQuery;
struct Series;

// `count` requests at random times in [start, start + length), or all at `start` if the length is zero.
struct Burst {
  std::chrono::microseconds start{};
  std::chrono::microseconds length{};
  int64_t count = 0;
  bool is_gap = false;  // The file has no data for this time.

  bool operator<(const Burst& other) const { return start < other.start; }
};

// One pass over a trace. It may outlive the trace.
class Arrivals {
 public:
  // The next request's time, from 0 and never earlier than the last. kNever once there are no more.
  TimePoint Next() {
    if (ready_.empty() && !Refill()) return kNever;
    const std::chrono::microseconds time = ready_.back();
    ready_.pop_back();
    return TimePoint{time};
  }

 private:
  friend class Trace;
  Arrivals(std::shared_ptr<const Spool<Burst>> bursts, uint64_t seed);

  bool Refill();
  int64_t CountHeads(int64_t tosses);

  std::shared_ptr<const Spool<Burst>> bursts_;
  Spool<Burst>::Cursor cursor_;
  std::mt19937_64 random_;
  std::vector<Burst> pending_;                    // Parts of the current burst, latest first.
  std::vector<std::chrono::microseconds> ready_;  // Latest first.
};

// When requests arrive: a user's file or query, cut and scaled. docs/traces.md lists the formats. Immutable,
// cheap to copy and safe to replay from several threads. Its memory does not grow with its length.
class Trace {
 public:
  // An error names the file, the line, the cause and, for an ambiguous file, the flag that settles it.
  static Result<Trace> Open(const std::filesystem::path& path, const TraceOptions& options = {});
  // Asks a Prometheus server, a page at a time.
  static Result<Trace> Fetch(const PrometheusQuery& query, const TraceOptions& options = {});
  // `counts[i]` requests in the i-th bin. Fractions carry over to the next bin.
  static Trace FromCounts(const std::vector<double>& counts, Seconds bin = 1s);

  [[nodiscard]] Seconds duration() const { return duration_; }
  // The number of requests in a replay, which is the same for every seed.
  [[nodiscard]] int64_t requests() const { return requests_; }
  // How the file was understood, in one line for people: "requests per second in bins of 15s".
  [[nodiscard]] const std::string& reading() const { return reading_; }

  // When the trace begins, if the file has dates or Unix times.
  [[nodiscard]] std::optional<TimePoint> start() const { return start_; }
  // The width of its bins. Zero for a log.
  [[nodiscard]] Seconds bin() const { return bin_; }
  // Its bursts and gaps, in order. The cursor must not outlive the trace.
  [[nodiscard]] Spool<Burst>::Cursor Bursts() const { return Spool<Burst>::Cursor(*bursts_); }

  // The same seed gives the same times on every platform.
  [[nodiscard]] Arrivals Replay(uint64_t seed) const { return {bursts_, seed}; }

 private:
  class Builder;
  Trace() = default;

  static Result<Trace> FromSeries(Result<Series> series, const TraceOptions& options);

  std::shared_ptr<const Spool<Burst>> bursts_;
  std::optional<TimePoint> start_;
  Seconds bin_{};
  Seconds duration_{};
  int64_t requests_ = 0;
  std::string reading_;
};

}  // namespace spillway
