#include "planner/search/paper_fleets.h"

#include <algorithm>
#include <cmath>

#include "planner/search/search.h"

namespace spillway {
namespace {

// Bills fade over this many start-ups: a day, where a start-up takes two minutes.
constexpr double kBillMemory = 720;

}  // namespace

void Shadows::Reset(const Fleet& fleet) { shadows_.fill({.fleet = fleet}); }

void Shadows::Translate(const std::function<Fleet(const Fleet&)>& translate) {
  for (Shadow& shadow : shadows_) shadow.fleet = translate(shadow.fleet);
}

void Shadows::Step(Problem problem, const Demand& demand, const std::vector<double>& rates, TimePoint now) {
  ++steps_;
  const Seconds startup = demand.startup();
  const double required_on_nodes = problem.required_on_nodes;
  const Seconds elapsed(rates.size());
  const std::vector<size_t> shortlist = Shortlist(problem, demand[1], demand[Demand::kWindows - 2]);
  for (size_t window = 0; window < shadows_.size(); ++window) {
    Shadow& shadow = shadows_[window];
    const double planned = problem.Capacity(shadow.fleet);
    double ready = planned;
    std::erase_if(shadow.smaller, [&](const auto& past) { return past.first < now; });
    for (const auto& [until, capacity] : shadow.smaller) ready = std::min(ready, capacity);

    shadow.bill *= std::exp(-elapsed / (kBillMemory * startup));
    shadow.bill += problem.NodePrice(shadow.fleet) * elapsed.count();
    for (const double rate : rates) shadow.bill += problem.SpillPrice(rate - ready);

    // A start-up is spread over the window, but not over much more time than there is evidence for.
    const Seconds horizon = std::max(std::min(demand.Window(window), 2 * demand.age()), 2 * startup);
    problem.required_on_nodes = std::max(required_on_nodes, now < shadow.paid_until ? planned : 0);
    const Fleet before = shadow.fleet;
    shadow.fleet = BestFleet(problem, shortlist, before, demand[window], horizon, Effort::kQuick);
    // The shadows take turns at a thorough search, but the real fleet never moves without one.
    if (steps_ % shadows_.size() == window || (window == leader_ && shadow.fleet != before)) {
      shadow.fleet = BestFleet(problem, shortlist, before, demand[window], horizon);
    }
    if (problem.Capacity(shadow.fleet) > planned) shadow.smaller.emplace_back(now + startup, planned);
    if (problem.NodePrice(shadow.fleet) > 1.01 * problem.NodePrice(before))
      shadow.paid_until = now + problem.MinimumBilled(shadow.fleet);
  }

  // Changing leader starts nodes, or gives up nodes whose start has been paid for. A challenger must be ahead
  // by more.
  const double price = problem.NodePrice(fleet());
  const auto handicapped = [&](const Shadow& shadow) {
    if (now < shadows_[leader_].paid_until && problem.NodePrice(shadow.fleet) < price) return kUnlimited;
    return shadow.bill + (std::abs(problem.NodePrice(shadow.fleet) - price) * startup.count());
  };
  const Shadow* const challenger = std::ranges::min_element(shadows_, {}, handicapped);
  if (handicapped(*challenger) >= shadows_[leader_].bill) return;
  const size_t next = challenger - shadows_.begin();
  if (problem.NodePrice(challenger->fleet) > price)
    shadows_[next].paid_until = now + problem.MinimumBilled(challenger->fleet);
  leader_ = next;
}

}  // namespace spillway
