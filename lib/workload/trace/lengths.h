#pragma once

#include <filesystem>
#include <random>

#include "lib/api/tokens.h"
#include "lib/engine/scheduler.h"
#include "lib/workload/trace/options.h"

namespace spillway {

class TableFile;

// The tokens and the shared prefixes of a language model's requests. docs/traces.md has the columns.
// Immutable, and cheap to copy.
class Lengths {
 public:
  // One pass, which gives the lengths of a trace's requests in their order.
  class Cursor;

  // Each request takes a random row of the file.
  static Result<Lengths> OpenSample(const std::filesystem::path& path, const TraceOptions& options = {});
  // Each request takes its own row of the log, which is cut and scaled as its Trace is.
  static Result<Lengths> OpenLog(const std::filesystem::path& path, const TraceOptions& options = {});
  // Each request takes a random one of `jobs`, which must not be empty.
  static Lengths Of(std::vector<Job> jobs);

  // Whether a table has the columns of input and output tokens.
  static bool AreIn(const TableFile& table);

  [[nodiscard]] TokenMix Mix() const;
  [[nodiscard]] Cursor Replay(uint64_t seed) const;

 private:
  std::shared_ptr<const std::vector<Job>> jobs_;
  std::optional<double> log_scale_;  // Set for a log.
};

class Lengths::Cursor {
 public:
  Cursor(Lengths lengths, uint64_t seed) : lengths_(std::move(lengths)), random_(seed) {}

  Job Next();

 private:
  Lengths lengths_;
  std::mt19937_64 random_;
  size_t taken_ = 0;
  size_t row_ = 0;
  uint64_t copies_ = 0;  // Of that row, so far.
};

}  // namespace spillway
