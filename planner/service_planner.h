#pragma once

#include <optional>
#include <vector>

#include "planner/explain/adviser.h"
#include "planner/explain/explanation.h"
#include "planner/explain/narration.h"
#include "planner/market/node_bill.h"
#include "planner/search/paper_fleets.h"
#include "planner/search/warm_pool.h"

namespace spillway {

struct Decision {
  Plan plan;
  SloFinding slo_finding;
  Observed observed;
  bool needs_room = false;        // Whether a rollout is stuck on a full pool or at the cost limit.
  bool stalled = false;           // Whether a group is cut to one replica, since none has become Ready.
  std::string unreadable_secret;  // As in Symptoms.
  std::optional<Recommendation> recommendation;
};

// Plans one service: variant, shape, batch size, replicas and warm instances together, for the lowest bill
// that keeps the objective. Without statistics it holds the fleet. It goes on learning in the modes Hold and
// Recommend, so that Manage starts from what the traffic has been.
//
// Does no I/O and reads no clock. For one thread at a time, though planners on other threads may share its
// market.
class ServicePlanner {
 public:
  // Continues from what a status has. All of it is empty for a new service.
  explicit ServicePlanner(Plan running = {}, Spending spending = {}, Recommendation so_far = {})
      : plan_(std::move(running)),
        evidence_{.reports = GatewayReports(std::move(spending))},
        adviser_(std::move(so_far)) {}

  // Call before the first decision, and whenever any of these changes.
  void Configure(const InferenceService& service, const CapacityPools& pools,
                 const std::vector<ModelProfile>& profiles);

  // Plans within what `market` has left, and records the plan's claims there.
  Decision Decide(const Observation& observation, Market& market, TimePoint now);
  // Accounts for the last decision's fleet. `profiles` are those that it was configured with.
  [[nodiscard]] Explanation Explain(const std::vector<ModelProfile>& profiles, const Observation& observation,
                                    const Market& market, TimePoint now) const;

  // The first second that the next statistics should have.
  [[nodiscard]] int64_t since() const { return since_; }
  // How often to decide.
  [[nodiscard]] Seconds interval() const;
  [[nodiscard]] const ServiceConfig& config() const { return config_; }
  [[nodiscard]] const Catalog& catalog() const { return config_.catalog; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const Spending& spending() const { return evidence_.reports.spending(); }

 private:
  [[nodiscard]] double CapacityOf(const Group& group) const;
  [[nodiscard]] double CapacityOf(const Plan& plan) const;
  [[nodiscard]] const RateHistogram& traffic() const { return evidence_.demand[papers_.leader()]; }
  [[nodiscard]] Seconds window() const;

  void ForgiveExcess(TimePoint now);
  void Pace(TimePoint now);
  void Learn(const Statistics& statistics, SearchInput& input);
  void KeepFleet(const SearchInput& input);
  void Confirm(SearchInput& input, const Market& market, const Fleet& before);

  [[nodiscard]] Decision Manage(const SearchInput& input, const Observation& observation,
                                const Market& market, bool has_learnt, TimePoint now) const;
  [[nodiscard]] int AilingIn(const std::string& group, const Observation& observation) const;
  [[nodiscard]] Fleet WithStandIns(const CostModel& model, const Observation& observation) const;
  Decision Hold(const SearchInput& input, const Observation& observation, const Market& market);
  Decision Recommend(const SearchInput& input, const Observation& observation, TimePoint now);

  [[nodiscard]] std::vector<PlannedEndpoint> PlanEndpoints(const Ratings& ratings,
                                                           const std::vector<Group>& serving) const;
  void KeepLastEndpoints(std::vector<PlannedEndpoint>& endpoints) const;
  [[nodiscard]] std::vector<Group> Roll(std::vector<Group> target, const ReadyReplicas& ready,
                                        int unavailable) const;

  double Book(Plan& plan, const SearchInput& input, const Observation& observation, Market& market,
              TimePoint now);
  [[nodiscard]] Symptoms Examine(const CostModel& model, const Observation& observation,
                                 const Observed& observed) const;

  ServiceConfig config_;
  Plan plan_;
  Evidence evidence_;
  WarmPool warm_pool_;
  PaperFleets papers_;
  Adviser adviser_;
  std::optional<NodeBill> node_bill_;  // From the first decision on.
  int64_t since_ = 0;
  bool lowered_ = false;  // Whether the cost limit has been lowered since the last decision.
  // Until the nodes that a higher limit bought can have gone, their hourly bill counts only up to this.
  double forgiven_above_ = 0;
  TimePoint forgiven_until_;
  bool edited_ = false;  // Since the last decision.
};

}  // namespace spillway
