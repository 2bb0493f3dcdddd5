#include "gateway/dispatch/learnt_engine.h"

#include <cmath>

#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

constexpr std::array kParts = {&IterationParts::base, &IterationParts::compute, &IterationParts::memory};
// A guess is worth this part of a stretch, and so gives way at once.
constexpr double kGuessWeight = 0.1;
// With no profile, each part is averaged over only this many stretches. The three are told apart by how the
// stretches differ, which takes many steps.
constexpr double kStretchesWithoutProfile = 20;
// No server is this many times as quick or as slow as a profile or the guess.
constexpr double kMostDifference = 1e4;

}  // namespace

void LearntEngine::SetProfile(const std::optional<Engine>& profile, const ServerLimits& limits) {
  if (profile != profile_) *this = {};
  profile_ = profile;
  limits_ = limits;
  Apply();
}

// Only the sum of the parts can be timed. Each part is blamed for the error as far as it made up the
// forecast, so first tokens teach mostly of compute, and later ones of the rest.
void LearntEngine::Learn(const IterationParts& forecast, Seconds took) {
  if (forecast.Sum() <= 0 || took <= 0s) return;
  if (!std::exchange(has_learnt_, true))
    weights_ = kAsProfiled * (profile_ ? tuning::kProfileWeight : kGuessWeight);
  const double error = std::log(took.count() / forecast.Sum());
  const double most_weight = profile_ ? tuning::kCallsTimed : kStretchesWithoutProfile;
  for (const auto part : kParts) {
    const double share = forecast.*part / forecast.Sum();
    double& weight = weights_.*part;
    // One stall says little of the next request, unless there is nothing else to go by.
    const double most = weight < tuning::kProfileWeight ? kUnlimited : std::log(tuning::kOutlier);
    weight = std::min(weight + (share * share), most_weight);
    const double step = std::clamp(error, -most, most) * std::min(1.0, share / weight);
    slowdowns_.*part = std::clamp(slowdowns_.*part * std::exp(step), 1 / kMostDifference, kMostDifference);
  }
  Apply();
}

void LearntEngine::Forgive() {
  for (const auto part : kParts) {
    if (slowdowns_.*part > 1) slowdowns_.*part = std::max(1.0, slowdowns_.*part * tuning::kForgiven);
  }
  Apply();
}

Seconds LearntEngine::AsProfiled(const IterationParts& forecast) const {
  Seconds time{};
  for (const auto part : kParts) time += Seconds(forecast.*part / slowdowns_.*part);
  return time;
}

void LearntEngine::Apply() {
  engine_ = profile_.value_or(kUnprofiledEngine).SlowedBy(slowdowns_);
  engine_.cache_tokens = limits_.cache_tokens.value_or(engine_.cache_tokens);
}

}  // namespace spillway
