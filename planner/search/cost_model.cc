#include "planner/search/cost_model.h"

#include <algorithm>
#include <cmath>

#include "planner/tuning.h"

namespace spillway {
namespace {

// The weight that makes any excess over the cost limit or a pool's size outrank minReplicas.
constexpr double kOutranks = 1e9;

// The nodes that some replicas take in each pool. Two fleets have at most four pools between them.
class Footprint {
 public:
  explicit Footprint(const CostModel& model) : model_(model) {}

  void Add(size_t candidate, int replicas) {
    if (replicas <= 0) return;
    const Candidate& kind = model_.candidates[candidate];
    size_t slot = 0;
    while (slot < used_ && uses_[slot].pool != kind.pool) ++slot;
    if (slot == used_) uses_[used_++].pool = kind.pool;
    uses_[slot].nodes += static_cast<double>(replicas) / kind.per_node;
  }
  void Add(const Fleet& fleet) {
    for (const Fleet::Part& part : fleet.parts) Add(part.candidate, part.replicas);
  }

  [[nodiscard]] double Price() const {
    double price = 0;
    for (size_t i = 0; i < used_; ++i) price += model_.offers[uses_[i].pool].Price(uses_[i].nodes);
    return price;
  }

  [[nodiscard]] double Bill() const {
    double bill = 0;
    for (size_t i = 0; i < used_; ++i) bill += model_.offers[uses_[i].pool].Bill(uses_[i].nodes);
    return bill;
  }

  [[nodiscard]] double Overspend() const {
    return std::max(0.0, Bill() - model_.limits.max_cost_per_hour - 1e-9);
  }

  // How far this is past the pools' sizes and the cost limit.
  [[nodiscard]] double Excess() const {
    double excess = Overspend();
    for (size_t i = 0; i < used_; ++i)
      excess += std::max(0.0, uses_[i].nodes - model_.offers[uses_[i].pool].room - 1e-6);
    return kOutranks * excess;
  }

 private:
  struct Use {
    size_t pool = 0;
    double nodes = 0;
  };

  const CostModel& model_;
  std::array<Use, 4> uses_;
  size_t used_ = 0;
};

// Stacks back ends in the dispatcher's order, each with the capacity that the mean accuracy lets it use.
class Stack {
 public:
  explicit Stack(std::optional<double> mean) : mean_(mean) {}

  // Returns the capacity so far.
  double Push(double capacity, double accuracy) {
    if (mean_) {
      if (accuracy < *mean_)
        capacity = std::clamp(tuning::kAccuracyCreditUsed * credit_ / (*mean_ - accuracy), 0.0, capacity);
      credit_ += capacity * (accuracy - *mean_);
    }
    return height_ += capacity;
  }

 private:
  std::optional<double> mean_;
  double credit_ = 0;
  double height_ = 0;
};

std::array<Fleet::Part, 2> ByAccuracy(const CostModel& model, const Fleet& fleet) {
  const auto& [first, second] = fleet.parts;
  const bool swap = first.replicas > 0 && second.replicas > 0 &&
                    model.candidates[second.candidate].accuracy > model.candidates[first.candidate].accuracy;
  return swap ? std::array{second, first} : fleet.parts;
}

// `fleet` and any endpoints, with `capacity` between them, as one queue with the patience of its main part.
// Endpoints alone are taken to be many slots with no queue.
Servers AsOneQueue(const CostModel& model, const Fleet& fleet, double capacity) {
  Servers servers{.capacity = capacity, .batch_time = 1s, .rows_per_request = model.rows_per_request};
  double most = 0;
  for (const auto& [candidate, replicas] : fleet.parts) {
    if (replicas == 0 || replicas * model.candidates[candidate].capacity <= most) continue;
    const Candidate& kind = model.candidates[candidate];
    most = replicas * kind.capacity;
    servers.batch_time = kind.batch_time;
    servers.patience = kind.patience;
  }
  return servers;
}

// Adds to `score` what it takes to start the replicas that `fleet` has beyond `current`. While they start,
// they and all the present ones must have room and are paid for. The time that their nodes will linger once
// empty is paid for too.
void AddStartups(const CostModel& model, const Fleet& fleet, const Fleet& current, Seconds horizon,
                 Score& score) {
  const auto added = [&](const Fleet::Part& part) {
    return part.replicas - current.ReplicasOf(part.candidate);
  };
  if (added(fleet.parts[0]) <= 0 && added(fleet.parts[1]) <= 0) return;
  Footprint before(model);
  before.Add(current);
  Footprint during = before;
  Seconds lead{};
  double churn = 0;
  for (const Fleet::Part& part : fleet.parts) {
    if (added(part) <= 0) continue;
    during.Add(part.candidate, added(part));
    const Candidate& kind = model.candidates[part.candidate];
    const NodeOffer& offer = model.offers[kind.pool];
    churn += tuning::kChurn * offer.price_per_hour * added(part) / kind.per_node;
    lead = std::max(lead, kind.lead + offer.linger);
  }
  if (lead == 0s) return;
  score.violation += during.Excess() - before.Excess();
  score.cost += std::max(during.Price() - before.Price(), churn) * (lead / horizon);
}

}  // namespace

int Fleet::ReplicasOf(size_t candidate) const {
  return (parts[0].candidate == candidate ? parts[0].replicas : 0) +
         (parts[1].candidate == candidate ? parts[1].replicas : 0);
}

double CostModel::Capacity(const Fleet& fleet) const {
  Stack stack(mean_accuracy);
  double capacity = 0;
  for (const auto& [candidate, replicas] : ByAccuracy(*this, fleet)) {
    if (replicas > 0)
      capacity = stack.Push(replicas * candidates[candidate].capacity, candidates[candidate].accuracy);
  }
  return capacity;
}

Servers CostModel::ServersOf(const Fleet& fleet) const {
  double capacity = Capacity(fleet);
  for (const EndpointOffer& endpoint : endpoints) capacity += endpoint.capacity;
  return AsOneQueue(*this, fleet, capacity);
}

double CostModel::NodePrice(const Fleet& fleet) const {
  Footprint footprint(*this);
  footprint.Add(fleet);
  return footprint.Price();
}

double CostModel::NodeBill(const Fleet& fleet) const {
  Footprint footprint(*this);
  footprint.Add(fleet);
  return footprint.Bill();
}

bool CostModel::Affords(const Fleet& fleet) const {
  Footprint footprint(*this);
  footprint.Add(fleet);
  return footprint.Overspend() == 0;
}

double CostModel::Bill(const Fleet& fleet, const RateHistogram& traffic) const {
  return NodeBill(fleet) + Evaluate(fleet, fleet, traffic, 1s).spill_cost;
}

Seconds CostModel::MinimumBilled(const Fleet& fleet) const {
  Seconds longest{};
  for (const auto& [candidate, replicas] : fleet.parts) {
    if (replicas > 0) longest = std::max(longest, offers[candidates[candidate].pool].minimum_billed);
  }
  return longest;
}

double CostModel::SpillPrice(double rate) const {
  double price = 0;
  for (const EndpointOffer& endpoint : endpoints) {
    if (endpoint.accuracy < mean_accuracy.value_or(endpoint.accuracy)) continue;
    const double taken = std::clamp(rate, 0.0, endpoint.capacity);
    price += taken * endpoint.price_per_row * kSecondsPerHour;
    rate -= taken;
  }
  return price;
}

Score CostModel::Evaluate(const Fleet& fleet, const Fleet& current, const RateHistogram& traffic,
                          Seconds horizon) const {
  Footprint footprint(*this);
  footprint.Add(fleet);
  Score score{.violation = footprint.Excess() + std::max(0, fleet.replicas() - limits.max_replicas) +
                           std::max(0, limits.min_replicas - fleet.replicas()),
              .cost = footprint.Price()};

  AddStartups(*this, fleet, current, horizon, score);

  const double mean_rate = traffic.Over(0);
  Stack stack(mean_accuracy);
  double height = 0;
  double left = mean_rate;
  const auto serve = [&](double capacity, double accuracy, double price_per_row) {
    height = stack.Push(capacity, accuracy);
    const double served = left - traffic.Over(height);
    left -= served;
    score.cost += served * price_per_row * kSecondsPerHour;
    score.spill_cost += served * price_per_row * kSecondsPerHour;
    if (served > 0) score.cost += accuracy_worth * (best_accuracy - accuracy) * served / mean_rate;
  };
  double on_spot = 0;  // Spot capacity may all go at once, so the objective must not depend on it.
  for (const auto& [candidate, replicas] : ByAccuracy(*this, fleet)) {
    if (replicas == 0) continue;
    const Candidate& kind = candidates[candidate];
    const double below = height;
    serve(replicas * kind.capacity, kind.accuracy, 0);
    on_spot += offers[kind.pool].spot ? height - below : 0;
    // Of fleets that cost the same, such as for no traffic at all, the most accurate wins.
    score.cost += tuning::kIdleAccuracyWeight * accuracy_worth * (best_accuracy - kind.accuracy) * replicas /
                  fleet.replicas();
  }
  score.shortfall = std::max(0.0, required_on_nodes - height - 1e-6);
  for (const EndpointOffer& endpoint : endpoints)
    serve(endpoint.capacity, endpoint.accuracy, endpoint.price_per_row);
  const MissRisk::Verdict misses = risk.Judge(AsOneQueue(*this, fleet, height));
  score.cost += misses.cost;
  score.shortfall += misses.shortfall;
  if (on_spot > 0)
    score.shortfall += risk.ShortfallOf(AsOneQueue(*this, fleet, std::max(0.0, height - on_spot)));
  return score;
}

}  // namespace spillway
