#pragma once

#include "lib/api/engine.h"

namespace spillway {

// A group's Engine, with corrections that are learnt from its answers and from what its servers say.
class LearntEngine {
 public:
  // Sets the profile, if there is one. One that differs from the last discards what was learnt.
  void SetProfile(const std::optional<Engine>& profile, const ServerLimits& limits);
  // Learns from a stretch of iterations that `took` some time. `forecast` is what engine() gave for it.
  void Learn(const IterationParts& forecast, Seconds took);
  // Shrinks the corrections by one step, so that a slow group looks more like its profile.
  void Forgive();

  // What the profile alone gives for a stretch for which engine() gave `forecast`.
  [[nodiscard]] Seconds AsProfiled(const IterationParts& forecast) const;
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const IterationParts& slowdowns() const { return slowdowns_; }
  [[nodiscard]] bool has_learnt() const { return has_learnt_; }

 private:
  void Apply();

  std::optional<Engine> profile_;
  ServerLimits limits_;
  Engine engine_ = kUnprofiledEngine;
  IterationParts slowdowns_ = kAsProfiled;
  IterationParts weights_;  // The stretches that each slowdown is averaged over.
  bool has_learnt_ = false;
};

}  // namespace spillway
