#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/api/resources.h"
#include "lib/api/units.h"

namespace spillway::profiler {

// One way to run a variant: a point of the grid.
struct Setup {
  Resources resources;   // On a node pool.
  std::string endpoint;  // On a serverless pool.
  int concurrency = 1;
  Labels parameters;

  // Such as "cpu=2 memory=1Gi jobs=2 PRECISION=int8".
  [[nodiscard]] std::string Name() const;
  bool operator==(const Setup&) const = default;
};

// What a server used. Whatever no meter showed is absent.
struct Usage {
  std::optional<double> cpu;  // The share of its cores that was busy.
  std::optional<double> gpu;
  std::optional<double> peak_memory_bytes;
  std::optional<double> peak_gpu_memory_bytes;
  std::optional<double> watts;
};

inline constexpr int kCallsForP99 = 100;

// A measured p99 and its 95% confidence interval, which assumes nothing of the distribution.
struct Tail {
  Seconds p99{};
  Seconds low{};
  std::optional<Seconds> high;  // Absent with fewer than 368 calls.
};

// How fast batches of one size were, with the setup's `concurrency` of them always in flight.
struct Reading {
  int calls = 0;
  Seconds p50{};
  Seconds mean{};
  std::optional<Tail> tail;  // Absent with fewer than kCallsForP99 calls.
  double input_bytes_per_row = 0;
  std::optional<Seconds> startup;  // The server's start-up time, if the profiler started it.
  Usage usage;
};

// Summarises the latencies of a run's calls. There must be at least one.
Reading Summarise(std::vector<Seconds> latencies);

// Why a size could not be served.
struct Failure {
  std::string reason;  // One CamelCase word, for the profile.
  std::string detail;
};

inline constexpr const char* kOutOfMemory = "OutOfMemory";

}  // namespace spillway::profiler
