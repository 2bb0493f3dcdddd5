#pragma once

#include <optional>
#include <vector>

#include "planner/dispatcher_count.h"
#include "planner/explain/adviser.h"
#include "planner/explain/explanation.h"
#include "planner/explain/narration.h"
#include "planner/market/ledger.h"
#include "planner/rollout/next_step.h"
#include "planner/search/fleet_chooser.h"

namespace spillway {

// A step, with what the status should say of it.
struct Decision : Step {
  SloFinding slo_finding;
  Observed observed;
  bool is_asleep = false;         // Whether it runs nothing because it is idle.
  std::string unreadable_secret;  // See Symptoms::unreadable_secret.
  std::optional<Recommendation> recommendation;
  std::optional<Prospect> prospect;  // Absent without statistics.
};

// Plans one service: variant, shape, batch size, replicas and warm instances together, for the lowest bill
// that keeps the objective. Without statistics it holds the fleet. It goes on learning in the modes Hold and
// Recommend, so that Manage starts from what the traffic has been.
//
// Each decision has four steps, each with a folder of its own:
//
//   forecast  What has been observed says what to expect.
//   search    The fleet that would serve that most cheaply, within every constraint.
//   rollout   The next safe step from the running plan toward that fleet.
//   explain   The reason for the step, and whether the objective is being kept.
//
// Does no I/O and reads no clock. Only one thread at a time may use a planner, though planners on other
// threads may share its market.
class ServicePlanner {
 public:
  // Continues from what a status has. All of it is empty for a new service.
  explicit ServicePlanner(Plan running = {}, Spending spending = {}, Recommendation so_far = {})
      : plan_(std::move(running)),
        evidence_{.reports = GatewayReports(std::move(spending), plan_.tokens)},
        adviser_(std::move(so_far)) {}

  // Call before the first decision, and whenever any of these changes.
  void Configure(const InferenceService& service, const CapacityPools& pools,
                 const std::vector<ModelProfile>& profiles);

  // Replaces the service's history, such as with a stored one.
  void Recall(TrafficHistory history) { evidence_.outlook.Recall(std::move(history)); }

  // Plans within what `market` has left, and records the plan's claims there.
  Decision Decide(const Observation& observation, Market& market, TimePoint now);
  // Compares the last decision's fleet with its rivals. `profiles` must be those given to Configure.
  [[nodiscard]] Explanation Explain(const std::vector<ModelProfile>& profiles, const Observation& observation,
                                    const Market& market, TimePoint now) const;

  // The first second that the next statistics should have.
  [[nodiscard]] int64_t since() const { return chooser_.since(); }
  // How often to decide.
  [[nodiscard]] Seconds interval() const { return DecisionInterval(evidence_.demand); }
  [[nodiscard]] const ServiceConfig& config() const { return config_; }
  [[nodiscard]] const Catalog& catalog() const { return config_.catalog; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const TrafficHistory& history() const { return evidence_.outlook.history(); }
  [[nodiscard]] const Spending& spending() const { return evidence_.reports.spending(); }

 private:
  void Adopt(ServiceConfig config);
  void ReviewCanary(const Observation& observation, TimePoint now);
  bool Search(SearchInput& input, const Observation& observation, TimePoint now);
  void Describe(Decision& decision, const Plan& before, const SearchInput& input,
                const Observation& observation, double cost_per_hour, TimePoint now);
  [[nodiscard]] Symptoms Examine(const CostModel& model, const Observation& observation,
                                 const Decision& decision) const;
  [[nodiscard]] const RateHistogram& traffic() const;
  [[nodiscard]] Seconds window() const;

  ServiceConfig config_;
  // The spec's own catalog, while `config_` has that of the old revision, to which the service was rolled
  // back.
  std::optional<Catalog> set_aside_;
  Plan plan_;
  Evidence evidence_;
  FleetChooser chooser_;
  DispatcherCount dispatcher_count_;
  Ledger ledger_;
  Adviser adviser_;
  bool edited_ = false;  // Whether the configuration has changed since the last decision.
};

}  // namespace spillway
