#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/tally.h"
#include "simulator/tuning.h"

namespace spillway::simulator {

inline constexpr std::array<std::string_view, 8> kPolicies = {
    "spillway", "hindsight", "fixed-spill", "peak-spill", "serverless", "kpa", "hpa", "static"};

// How one policy did.
struct Trial {
  std::string policy;
  Summary summary;
  std::vector<std::string> settings;  // For a baseline, a description of each service's tuned setting.
};

// Runs one of kPolicies. A baseline is first tuned for each service alone, as far as `knobs` leave it free.
// `progress` is told how far along it is, from 0 to 1.
Result<Trial> Try(
    const Scenario& scenario, std::string_view policy, const Knobs& knobs,
    std::vector<Observer*> observers = {}, const std::function<void(double)>& progress = [](double) {});

}  // namespace spillway::simulator
