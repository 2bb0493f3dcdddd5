#include "profiler/tokens/fit.h"

#include <array>
#include <cmath>

#include "lib/engine/scheduler.h"
#include "profiler/tokens/least_squares.h"

namespace spillway::profiler {
namespace {

// The usual settings of the tokens in an iteration.
constexpr std::array kUsualMaxTokens = {2048, 8192, 512, 1024, 4096, 16'384, 256};
// Another of those is chosen over an earlier one only if its squared error is less than this part of that
// one's.
constexpr double kClearlyBetter = 0.95;
// The fit is started from each of these `free_tokens`, since it cannot find a bend that it starts far from.
constexpr std::array kFreeTokensTried = {1.0, 128.0};
// A number that the loads say nothing of stays near its start, for being pulled there with this weight.
constexpr double kPull = 0.002;
// A summary's mean first token depends on how its clients happened to fall into step, so it counts for this
// part.
constexpr double kWeightOfMeanFirstToken = 0.3;

// The fit changes the logarithms of the numbers, which keeps them positive and makes each error a ratio.
std::vector<double> LogarithmsOf(const Engine& engine, double free_tokens) {
  std::vector<double> numbers = {engine.base_ms,      engine.token_ms, engine.sequence_ms, engine.context_ms,
                                 engine.attention_ms, free_tokens,     /*delay_ms=*/2};
  for (double& number : numbers) number = std::log(number);
  return numbers;
}

FittedEngine FromLogarithms(const std::vector<double>& logarithms, const KnownLimits& limits,
                            int max_tokens) {
  const auto number = [&](size_t index) { return std::exp(logarithms[index]); };
  return {.engine = {.cache_tokens = limits.cache_tokens,
                     .max_tokens = max_tokens,
                     .free_tokens = static_cast<int>(std::min<double>(number(5), max_tokens)),
                     .base_ms = std::max(0.01, number(0)),
                     .token_ms = number(1),
                     .sequence_ms = number(2),
                     .context_ms = number(3),
                     .attention_ms = number(4)},
          .slots = limits.slots,
          .delay = number(6) * 1ms};
}

struct Means {
  Seconds first_token{};
  Seconds per_token{};
};

Means MeansOf(const std::vector<TimedRequest>& requests) {
  Means means;
  for (const TimedRequest& request : requests) {
    means.first_token += request.first_token / requests.size();
    means.per_token += request.per_token() / requests.size();
  }
  return means;
}

double LogRatio(Seconds replayed, Seconds real) {
  return replayed > 0s && real > 0s ? std::log(replayed / real) : 0;
}

// Each run has the same weight, however many requests it has.
void AddErrors(const FittedEngine& fitted, const TokenRun& run, std::vector<double>& errors) {
  const std::vector<TimedRequest> replayed = Replay(fitted, run);
  if (run.has_only_means) {
    const Means ours = MeansOf(replayed);
    const Means real = MeansOf(run.requests);
    errors.push_back(kWeightOfMeanFirstToken * LogRatio(ours.first_token, real.first_token));
    errors.push_back(LogRatio(ours.per_token, real.per_token));
    return;
  }
  const double weight = 1 / std::sqrt(replayed.size());
  for (size_t i = 0; i < replayed.size(); ++i) {
    errors.push_back(weight * LogRatio(replayed[i].first_token, run.requests[i].first_token));
    errors.push_back(weight * LogRatio(replayed[i].per_token(), run.requests[i].per_token()));
  }
}

double ToThreeDigits(double number) { return std::stod(std::format("{:.3g}", number)); }

}  // namespace

std::vector<TimedRequest> Replay(const FittedEngine& fitted, const TokenRun& run) {
  std::vector<TimedRequest> requests = run.requests;
  Scheduler scheduler(fitted.engine, fitted.slots);
  std::vector<Scheduler::Event> events;
  Seconds now{};
  size_t next = 0;
  int in_flight = 0;
  while (next < requests.size() || !scheduler.idle()) {
    if (run.clients == 0 && scheduler.idle()) now = std::max(now, requests[next].sent);
    for (; next < requests.size() && (run.clients > 0 ? in_flight < run.clients : requests[next].sent <= now);
         ++next) {
      if (run.clients > 0) requests[next].sent = now;
      scheduler.Add(next, {.input = requests[next].input, .output = requests[next].output});
      ++in_flight;
    }
    now += scheduler.Step(events);
    for (const Scheduler::Event& event : events) {
      TimedRequest& request = requests[event.id];
      (event.is_first ? request.first_token : request.last_token) = now - request.sent + fitted.delay;
      in_flight -= event.is_last ? 1 : 0;
    }
  }
  return requests;
}

FittedEngine FitEngine(const std::vector<TokenRun>& runs, const KnownLimits& limits) {
  FittedEngine best;
  double least = kUnlimited;
  std::vector<int> choices(kUsualMaxTokens.begin(), kUsualMaxTokens.end());
  if (limits.max_tokens) choices = {*limits.max_tokens};
  for (const int max_tokens : choices) {
    for (const double free_tokens : kFreeTokensTried) {
      const auto errors_at = [&](const std::vector<double>& logarithms) {
        std::vector<double> errors;
        for (const TokenRun& run : runs)
          AddErrors(FromLogarithms(logarithms, limits, max_tokens), run, errors);
        return errors;
      };
      // The fit starts from a usual engine at the right speed. From further off, it can drive one number to
      // nothing on its way, and never find it again.
      const auto usual = [&](const std::vector<double>& slowdown) {
        return LogarithmsOf(kUnprofiledEngine.SlowedBy(kAsProfiled * std::exp(slowdown[0])), free_tokens);
      };
      const std::vector<double> start =
          usual(LeastSquares({0}, [&](const std::vector<double>& at) { return errors_at(usual(at)); }).point);
      const Minimum found = LeastSquares(start, [&](const std::vector<double>& logarithms) {
        std::vector<double> errors = errors_at(logarithms);
        for (size_t i = 0; i < start.size(); ++i) errors.push_back(kPull * (logarithms[i] - start[i]));
        return errors;
      });
      if (found.squares >= kClearlyBetter * least) continue;
      least = found.squares;
      best = FromLogarithms(found.point, limits, max_tokens);
    }
  }
  Engine& engine = best.engine;
  for (double* number :
       {&engine.base_ms, &engine.token_ms, &engine.sequence_ms, &engine.context_ms, &engine.attention_ms})
    *number = ToThreeDigits(*number);
  return best;
}

FitError ErrorOf(const FittedEngine& fitted, const TokenRun& run) {
  const Means ours = MeansOf(Replay(fitted, run));
  const Means real = MeansOf(run.requests);
  return {.first_token = std::expm1(LogRatio(ours.first_token, real.first_token)),
          .per_token = std::expm1(LogRatio(ours.per_token, real.per_token))};
}

}  // namespace spillway::profiler
