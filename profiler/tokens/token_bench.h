#pragma once

#include "lib/api/model_profile.h"
#include "lib/workload/made_up_prompts.h"
#include "profiler/bench/server_bench.h"
#include "profiler/tokens/fit.h"

namespace spillway::profiler {

// What was measured of one setup of a language model.
struct TokenFindings {
  Shape shape;
  std::optional<FitError> error;  // Of an engine, on a load that was not fitted.
};

// What a TokenBench asks for, and what the user has told it.
struct TokenBenchSettings {
  std::string path;
  std::string model;
  std::optional<int> cache_tokens;
  std::optional<int> max_tokens;
  std::optional<ApiTerms> api;                                                    // For an endpoint.
  std::function<void(const TokenCounts&)> on_answer = [](const TokenCounts&) {};  // It may call Abort.
  std::function<void(double done, std::string_view doing)> on_progress = [](double, std::string_view) {};
};

// Measures a language model from the outside, with made-up prompts that miss its cache. An engine gets
// prompts of growing length alone, and then in growing crowds, until they are refused or take long. A hosted
// API gets a hundred alike.
class TokenBench final : public ServerBench {
 public:
  TokenBench(net::EventLoop& loop, std::unique_ptr<Host> host, BenchSettings settings,
             TokenBenchSettings tokens);

  Attempt<TokenFindings> Measure(const Setup& setup);

 private:
  bool Serves() override;
  Result<TokenFindings> MeasureApi(const Setup& setup);
  Result<TokenFindings> MeasureEngine(const Setup& setup);
  Result<KnownLimits> AskLimits(const Setup& setup);
  Result<int> ProbeAlone(const KnownLimits& limits, std::vector<TokenRun>& runs);
  Result<> ProbeCrowds(int input, KnownLimits& limits, std::vector<TokenRun>& runs);
  // Sends each request at its time, and returns them with their real lengths and times.
  Result<TokenRun> Play(const std::vector<TimedRequest>& requests);

  TokenBenchSettings tokens_;
  MadeUpPrompts prompts_;
};

}  // namespace spillway::profiler
