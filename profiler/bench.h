#pragma once

#include <variant>

#include "profiler/reading.h"

namespace spillway::profiler {

// How thoroughly one size is measured.
struct Effort {
  int warm_up_calls = 0;  // Untimed calls for each parallel job.
  int calls = 0;
  Seconds time{};           // The least time to measure for, even if `calls` have been made.
  int checked_samples = 0;  // How many batched answers to compare with single ones.
  bool tries_longest = false;
};

// The outcome of a measurement: a value, or a Failure, which is a finding about the setup. An Error, such as
// an interruption, means that nothing was learned.
template <typename T>
using Attempt = Result<std::variant<T, Failure>>;

// Runs setups and measures them. It starts and restarts servers as the calls require.
class Bench {
 public:
  virtual ~Bench() = default;

  // Measures batches of `size` on `setup`. A size above 1 fails unless its answers are seen to equal those of
  // the same samples sent alone.
  virtual Attempt<Reading> Measure(const Setup& setup, int size, const Effort& effort) = 0;
  // The quality of `setup`'s answers; higher is better.
  virtual Attempt<double> Score(const Setup& setup, const Setup& baseline) = 0;
};

}  // namespace spillway::profiler
