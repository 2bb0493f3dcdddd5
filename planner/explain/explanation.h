#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planner/search/search_input.h"

namespace spillway {

// Why a fleet was chosen. Every price is in dollars an hour, for nodes and spill at the same traffic.
struct Explanation {
  // A fleet that was considered.
  struct Choice {
    std::string fleet;
    std::optional<double> cost;  // Absent for one that cannot serve.
    std::string reason;          // Why it lost.
  };
  // What a looser spec would run, and what that would save.
  struct WhatIf {
    std::string change;  // The change to the spec, in words.
    std::string fleet;
    double saving = 0;
  };

  Seconds window{};
  bool is_for_forecast = false;  // Whether the prices are for the forecast, and not for the last `window`.
  double mean_rate = 0;          // Of the traffic that the prices are for, in rows a second.
  double required = 0;           // The rows a second that the objective needs room for.
  Choice chosen;
  std::vector<Choice> runners_up;  // The best first.
  std::vector<WhatIf> what_ifs;
  std::vector<std::string> unused;  // What the service lists and cannot use, with the remedy.
};

// Makes the input of a search under a configuration, with the capacity that the objective needs.
using InputFor = std::function<SearchInput(const ServiceConfig&)>;

// Compares `fleet` with others for `traffic`, under `config` and under looser ones.
Explanation Explain(const ServiceConfig& config, const std::vector<ModelProfile>& profiles,
                    const InputFor& input_for, const Fleet& fleet, const RateHistogram& traffic);

}  // namespace spillway
