#pragma once

#include <string>
#include <vector>

#include "lib/api/histogram.h"
#include "lib/api/statistics.h"
#include "planner/market/market.h"
#include "simulator/observer.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// What a run cost, in dollars.
struct Cost {
  double nodes = 0;
  double serverless = 0;
  double transfer = 0;
  double gateway = 0;

  [[nodiscard]] double Total() const { return nodes + serverless + transfer + gateway; }
  Cost& operator+=(const Cost& other);
};

// How the requests of one service, or of all, fared.
struct Quality {
  int64_t requests = 0;
  int64_t in_time = 0;
  int64_t spilled = 0;
  int64_t refused = 0;
  int windows = 0;  // The number of five-minute windows that had any requests.
  int windows_in_time = 0;
  // The same, of windows as long as the objective's, one ending every five minutes.
  int slo_windows = 0;
  int slo_windows_in_time = 0;
  std::optional<Seconds> p50;  // Latencies of the requests that were answered.
  std::optional<Seconds> p99;
  double mean_accuracy = 0;
  // For a language model, whose latencies are those of its first tokens.
  std::optional<Seconds> p99_per_token;
  Traffic tokens;
  // Only for one service. Its part of a pool's nodes is in proportion to the room that it planned there.
  Cost cost;
  bool keeps_objective = false;
  int most_dispatchers = 1;

  [[nodiscard]] double InTimeShare() const {
    return requests == 0 ? 1 : static_cast<double>(in_time) / static_cast<double>(requests);
  }
  [[nodiscard]] double SpilledShare() const {
    return requests == 0 ? 0 : static_cast<double>(spilled) / static_cast<double>(requests);
  }
  [[nodiscard]] double WindowShare() const {
    return windows == 0 ? 1 : static_cast<double>(windows_in_time) / windows;
  }
  [[nodiscard]] double SloWindowShare() const {
    return slo_windows == 0 ? 1 : static_cast<double>(slo_windows_in_time) / slo_windows;
  }
};

// The outcome of a run: its quality, overall and by service, and its cost.
struct Summary {
  Quality all;
  std::vector<Quality> services;
  Cost cost;
  bool keeps_objectives = false;  // Whether every service kept its objective.
};

// An Observer that adds up a run's costs and latencies into a Summary.
class Tally final : public Observer {
 public:
  explicit Tally(const Scenario& scenario) : scenario_(scenario), services_(scenario.traces.size()) {}

  void OnNode(const Node& node) override { pool_costs_[std::string(node.pool)] += node.cost; }
  void OnPlan(size_t service, const Plan& plan, TimePoint now) override;
  void OnBatch(const Batch& batch) override;
  void OnRequest(const Request& request) override;

  // Whether some service has already missed more deadlines than its objective allows for the whole run.
  [[nodiscard]] bool HasFailed() const;
  // Requests that were never finished count as late.
  [[nodiscard]] Summary Summarize() const;

 private:
  struct Window {
    int requests = 0;
    int in_time = 0;
  };
  struct Service {
    Quality quality;
    int64_t finished = 0;
    double accuracy = 0;
    Histogram latency;
    Histogram per_token;
    std::vector<Window> windows;
    Claims claims;  // Of its latest plan, which was made at `planned_at`.
    TimePoint planned_at;
    std::map<std::string, double> room;  // By pool, in node-seconds until `planned_at`.

    [[nodiscard]] std::map<std::string, double> RoomUntil(TimePoint end) const;
  };

  void DivideCosts(Summary& summary) const;
  // Counts the runs of `length` windows that had any requests, and those of them that kept the objective.
  static std::pair<int, int> CountKept(const std::vector<Window>& windows, size_t length,
                                       const Objective& slo);

  const Scenario& scenario_;
  std::vector<Service> services_;
  std::map<std::string, double> pool_costs_;
};

}  // namespace spillway::simulator
