#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/units.h"

// A canary is a new revision that takes a part of the traffic beside the old one, until it has been judged.

namespace spillway {

class Fields;

// The revision that a back end runs, or that a request is for, while there is a canary.
enum class Side : uint8_t { kBoth, kOld, kNew };

struct RolloutStep {
  int weight = 0;   // The percentage of requests that the new revision is offered.
  Seconds pause{};  // Unlimited for a step that waits for a person.

  bool operator==(const RolloutStep&) const = default;
};

// How a new revision is tried: `spec.rollout`.
struct CanarySettings {
  // The first weight is small enough that few requests meet a bad revision, and the second shows it under
  // load.
  std::vector<RolloutStep> steps = {{.weight = 10, .pause = 30s}, {.weight = 50, .pause = 30s}};
  bool has_own_steps = false;
  double max_slowdown = 1.5;

  bool operator==(const CanarySettings&) const = default;
};

// `status.plan.canary`.
struct Canary {
  enum class State : uint8_t { kTesting, kPaused, kRolledBack };

  std::string id;  // Differs for each try.
  std::string
      edit;  // A hash of the spec's revisions and rollout settings. A change of either starts a new try.
  State state = State::kTesting;
  int step = 0;
  int weight = 0;
  double max_slowdown = 0;
  TimePoint since = kNever;  // When the new revision began to serve in this step.
  std::string verdict;       // Why it was rolled back, with the figures.

  [[nodiscard]] bool is_rolled_back() const { return state == State::kRolledBack; }
  // The value of kApproveAnnotation that ends this pause, or that has a rolled-back revision tried again.
  [[nodiscard]] std::string Approval() const;
  bool operator==(const Canary&) const = default;
};

void ReadCanarySettings(Fields& rollout, CanarySettings& settings);
Canary ReadCanary(Fields& fields);
Json ToJson(const Canary& canary);

}  // namespace spillway
