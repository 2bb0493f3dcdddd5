#pragma once

#include <vector>

#include "lib/api/engine.h"

// Fits an Engine to what clients saw of it. The requests are replayed on a Scheduler, and its numbers are
// changed until the replay's times are the real ones. So any load will do, and nothing is needed from inside
// the server.
namespace spillway::profiler {

// One request of a load. The times of its tokens count from when it was sent.
struct TimedRequest {
  Seconds sent{};
  int input = 1;
  int output = 1;
  Seconds first_token{};
  Seconds last_token{};

  [[nodiscard]] Seconds per_token() const {
    return output > 1 ? (last_token - first_token) / (output - 1) : 0s;
  }
};

// A load on a server that was idle before it.
struct TokenRun {
  std::vector<TimedRequest> requests;  // In the order that they were sent.
  int clients =
      0;  // If set, `sent` is unknown: so many were in flight, and each was sent when another ended.
  bool has_only_means = false;  // Whether the requests are made up to stand for a summary.
};

// An engine, as a profile has it.
struct FittedEngine {
  Engine engine;
  int slots = 0;
  Seconds delay{};  // What the network and the server's front add to a first token.
};

// What is known of an engine before the fit.
struct KnownLimits {
  int cache_tokens = 0;
  int slots = 0;
  std::optional<int> max_tokens;
};

// The relative errors of a fit's mean times in one run.
struct FitError {
  double first_token = 0;
  double per_token = 0;
};

FittedEngine FitEngine(const std::vector<TokenRun>& runs, const KnownLimits& limits);
// The requests of `run`, with the times that `fitted` would give them.
std::vector<TimedRequest> Replay(const FittedEngine& fitted, const TokenRun& run);
FitError ErrorOf(const FittedEngine& fitted, const TokenRun& run);

}  // namespace spillway::profiler
