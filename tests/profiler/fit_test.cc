#include "profiler/tokens/fit.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "tests/shared.h"

namespace spillway::profiler {
namespace {

TokenRun RandomLoad(double rate, int longest, uint64_t seed) {
  std::mt19937_64 random(seed);
  TokenRun run;
  for (Seconds time{}; run.requests.size() < 30;
       time += Seconds(std::exponential_distribution(rate)(random))) {
    run.requests.push_back({.sent = time,
                            .input = std::uniform_int_distribution(10, longest)(random),
                            .output = std::uniform_int_distribution(10, 60)(random)});
  }
  return run;
}

TEST(FitTest, ItForetellsALoadThatItWasNotFittedOn) {
  const FittedEngine real{.engine = {.cache_tokens = 60'000,
                                     .max_tokens = 512,
                                     .free_tokens = 64,
                                     .base_ms = 31,
                                     .token_ms = 0.12,
                                     .sequence_ms = 0.05,
                                     .context_ms = 4e-4,
                                     .attention_ms = 8e-6},
                          .slots = 32,
                          .delay = 4ms};
  const auto timed = [&](const TokenRun& run) { return TokenRun{.requests = Replay(real, run)}; };
  const FittedEngine fitted = FitEngine(
      {timed(RandomLoad(0.1, 8000, 1)), timed(RandomLoad(20, 100, 2)), timed(RandomLoad(3, 3000, 3))},
      {.cache_tokens = 60'000, .slots = 32});
  const FitError error = ErrorOf(fitted, timed(RandomLoad(2, 2000, 4)));
  EXPECT_NEAR(error.first_token, 0, 0.05);
  EXPECT_NEAR(error.per_token, 0, 0.05);
}

// A log of a real vLLM server: input, output, and the milliseconds of queueing, start, first and last token.
TokenRun ReadLog(const std::filesystem::path& path) {
  TokenRun run;
  std::ifstream file(path);
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::ranges::replace(line, ',', ' ');
    TimedRequest& request = run.requests.emplace_back();
    std::array<double, 4> ms{};
    std::istringstream(line) >> request.input >> request.output >> ms[0] >> ms[1] >> ms[2] >> ms[3];
    request.sent = ms[0] * 1ms;
    request.first_token = (ms[2] - ms[0]) * 1ms;
    request.last_token = (ms[3] - ms[0]) * 1ms;
  }
  return run;
}

double P99(std::vector<TimedRequest> requests, const auto& time) {
  std::ranges::sort(requests, {}, time);
  return std::invoke(time, requests[(requests.size() * 99 / 100) - 1]).count();
}

TEST(FitTest, AReplayOfRealVllmLogsGivesTheirPercentiles) {
  SHARED_OR_SKIP(folder, "data/llm");
  const std::map<std::string, KnownLimits> servers = {
      {"rtx4090", {.cache_tokens = 41'408, .slots = 256, .max_tokens = 2048}},
      {"rtxpro6000", {.cache_tokens = 500'000, .slots = 128, .max_tokens = 2048}}};
  for (const auto& [gpu, limits] : servers) {
    const TokenRun log = ReadLog(folder / std::format("vllm_requests_{}.csv", gpu));
    ASSERT_EQ(log.requests.size(), 300);
    const std::vector<TimedRequest> replayed = Replay(FitEngine({log}, limits), log);
    const double first =
        P99(replayed, &TimedRequest::first_token) / P99(log.requests, &TimedRequest::first_token);
    const double later =
        P99(replayed, &TimedRequest::per_token) / P99(log.requests, &TimedRequest::per_token);
    std::cout << std::format("{}: replayed p99 over real: first token {:.3f}, per token {:.3f}\n", gpu, first,
                             later);
    EXPECT_NEAR(first, 1, 0.1) << gpu;
    EXPECT_NEAR(later, 1, 0.1) << gpu;
  }
}

}  // namespace
}  // namespace spillway::profiler
