#include "lib/api/canary.h"

#include <algorithm>
#include <array>

#include "lib/api/fields.h"

namespace spillway {
namespace {

constexpr size_t kMaxSteps = 20;
constexpr Range kPercent{.max = 100};
constexpr std::array<std::string_view, 3> kStates = {"Testing", "Paused", "RolledBack"};

RolloutStep ReadStep(Fields& fields) {
  RolloutStep step{.pause = CanarySettings().steps.front().pause};
  fields.Require("weight", step.weight, kPercent);
  Json pause;
  fields.Read("pause", pause);
  if (pause == "Manual") {
    step.pause = Seconds(kUnlimited);
  } else {
    fields.Read("pause", step.pause);
  }
  return step;
}

}  // namespace

std::string Canary::Approval() const {
  return is_rolled_back() ? id + "-again" : std::format("{}-{}", id, step + 1);
}

void ReadCanarySettings(Fields& rollout, CanarySettings& settings) {
  settings.has_own_steps = rollout.Has("steps");
  if (settings.has_own_steps) settings.steps.clear();
  rollout.Each("steps", [&](Fields& step) { settings.steps.push_back(ReadStep(step)); }, kMaxSteps);
  rollout.Read("maxSlowdown", settings.max_slowdown, Range{.min = 1.1, .max = 1000});
}

Canary ReadCanary(Fields& fields) {
  Canary canary;
  fields.Require("id", canary.id);
  fields.Read("edit", canary.edit);
  std::string state(kStates.front());
  fields.OneOf("state", state, {kStates.begin(), kStates.end()});
  canary.state = static_cast<Canary::State>(std::ranges::find(kStates, state) - kStates.begin());
  fields.Read("step", canary.step);
  fields.Read("weight", canary.weight, kPercent);
  fields.Require("maxSlowdown", canary.max_slowdown);
  std::optional<double> since;
  fields.Read("since", since, Range{.min = -1e12, .max = 1e12});
  if (since) canary.since = TimePoint(Seconds(*since));
  fields.Read("verdict", canary.verdict);
  return canary;
}

Json ToJson(const Canary& canary) {
  return {{"id", canary.id},
          {"edit", canary.edit},
          {"state", kStates.at(static_cast<size_t>(canary.state))},
          {"step", canary.step},
          {"weight", canary.weight},
          {"maxSlowdown", canary.max_slowdown},
          {"since", canary.since == kNever ? Json() : Json(SecondOf(canary.since))},
          {"approval", canary.Approval()},
          {"verdict", canary.verdict}};
}

}  // namespace spillway
