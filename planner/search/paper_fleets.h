#pragma once

#include <array>
#include <deque>
#include <functional>

#include "planner/forecast/demand.h"
#include "planner/search/cost_model.h"

namespace spillway {

// Runs a simulated ("paper") fleet for each of the demand's windows. The real fleet follows the leader, the
// one with the lowest bill so far. No one window suits all traffic: a surge that lasts rewards a short one,
// and bursts that are over before a node can start reward a long one.
class PaperFleets {
 public:
  // Starts every paper fleet from `fleet`, with nothing billed.
  void Reset(const Fleet& fleet);
  // Replaces the leader's fleet with `fleet`.
  void Override(const Fleet& fleet) { papers_[leader_].fleet = fleet; }
  // Carries the fleets over to a new list of candidates.
  void Translate(const std::function<Fleet(const Fleet&)>& translate);

  // Bills each fleet for the seconds that have passed at `rates`, and lets it choose again.
  void Step(CostModel model, const Demand& demand, const std::vector<double>& rates, TimePoint now);
  // Chooses one fleet for `traffic`, which all the paper fleets take on. No bill changes.
  void StepTogether(CostModel model, const Demand& demand, const RateHistogram& traffic, TimePoint now);

  [[nodiscard]] const Fleet& fleet() const { return papers_[leader_].fleet; }
  // The window that is being followed.
  [[nodiscard]] size_t leader() const { return leader_; }

 private:
  // One window's simulated fleet.
  struct PaperFleet {
    Fleet fleet;
    double bill = 0;
    TimePoint paid_until;  // Giving up a node before this saves nothing.
    // The capacities that it had before it last grew, each with the time when the added nodes would be Ready.
    std::deque<std::pair<TimePoint, double>> smaller;
  };

  std::array<PaperFleet, Demand::kWindows> papers_;
  size_t steps_ = 0;
  size_t leader_ = Demand::kOneStartup;
};

}  // namespace spillway
