#pragma once

#include "planner/observation.h"
#include "planner/service_config.h"

namespace spillway {

inline bool IsOld(const Backend& backend) { return backend.side == Side::kOld; }
inline bool IsNew(const Backend& backend) { return backend.side == Side::kNew; }

// Starts a canary when an edit has replaced what runs, takes it through its steps, and ends it or rolls it
// back. All of its state is in the plan, so a new operator goes on where the last one stopped.
struct CanaryReview {
  // Brings the canary of `running` up to date, with the sides of its back ends. Drops the new side of a
  // canary that has failed or been replaced.
  void Apply(Plan& running) const;

  const InferenceService& service;
  const Catalog& declared;  // What the spec could run.
  const Observation& observation;
  bool is_quiet = false;  // Whether no request has come lately.
  TimePoint now;
};

// The weight that `canary` will have reached after `lead`, if all goes well and nobody has to approve it.
int WeightAhead(const Canary& canary, const CanarySettings& settings, Seconds lead, TimePoint now);

// What a service whose canary was rolled back can run: the old side of `running`, and the part of `declared`
// that the edit left alone.
Catalog OldCatalog(const InferenceService& service, const CapacityPools& pools, const Catalog& declared,
                   const Plan& running);

// Whether `plan` has a back end like `backend` that serves both sides.
bool ServesBoth(const Plan& plan, const Backend& backend);

}  // namespace spillway
