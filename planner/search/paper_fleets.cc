#include "planner/search/paper_fleets.h"

#include <algorithm>
#include <cmath>

#include "planner/search/search.h"

#include "planner/tuning.h"

namespace spillway {
namespace {

// A start-up is spread over the window, but not over much more time than there is evidence for.
Seconds HorizonOf(const Demand& demand, size_t window) {
  return std::max(std::min(demand.Window(window), 2 * demand.age()), 2 * demand.startup());
}

}  // namespace

void PaperFleets::Reset(const Fleet& fleet) { papers_.fill({.fleet = fleet}); }

void PaperFleets::Translate(const std::function<Fleet(const Fleet&)>& translate) {
  for (PaperFleet& paper : papers_) paper.fleet = translate(paper.fleet);
}

void PaperFleets::Step(CostModel model, const Demand& demand, const std::vector<double>& rates,
                       TimePoint now) {
  ++steps_;
  const Seconds startup = demand.startup();
  const double required_on_nodes = model.required_on_nodes;
  const Seconds elapsed(rates.size());
  const std::vector<size_t> shortlist = Shortlist(model, demand[1], demand[Demand::kWindows - 2]);
  for (size_t window = 0; window < papers_.size(); ++window) {
    PaperFleet& paper = papers_[window];
    const double planned = model.Capacity(paper.fleet);
    double ready = planned;
    std::erase_if(paper.smaller, [&](const auto& past) { return past.first < now; });
    for (const auto& [until, capacity] : paper.smaller) ready = std::min(ready, capacity);

    paper.bill *= std::exp(-elapsed / (tuning::kBillMemory * startup));
    paper.bill += model.NodePrice(paper.fleet) * elapsed.count();
    for (const double rate : rates) paper.bill += model.SpillPrice(rate - ready);

    const Seconds horizon = HorizonOf(demand, window);
    model.required_on_nodes = std::max(required_on_nodes, now < paper.paid_until ? planned : 0);
    const Fleet before = paper.fleet;
    paper.fleet = BestFleet(model, shortlist, before, demand[window], horizon, Effort::kQuick);
    // The paper fleets take turns at a thorough search, but the real fleet never moves without one.
    if (steps_ % papers_.size() == window || (window == leader_ && paper.fleet != before)) {
      paper.fleet = BestFleet(model, shortlist, before, demand[window], horizon);
    }
    if (model.Capacity(paper.fleet) > planned) paper.smaller.emplace_back(now + startup, planned);
    if (model.NodePrice(paper.fleet) > tuning::kNewNodePriceRise * model.NodePrice(before))
      paper.paid_until = now + model.MinimumBilled(paper.fleet);
  }

  // Changing leader starts nodes, or gives up nodes whose start has been paid for. So a challenger's bill
  // must be lower by more than that.
  const double price = model.NodePrice(fleet());
  const auto handicapped = [&](const PaperFleet& paper) {
    if (now < papers_[leader_].paid_until && model.NodePrice(paper.fleet) < price) return kUnlimited;
    return paper.bill + (std::abs(model.NodePrice(paper.fleet) - price) * startup.count());
  };
  const PaperFleet* const challenger = std::ranges::min_element(papers_, {}, handicapped);
  if (handicapped(*challenger) >= papers_[leader_].bill) return;
  const size_t next = challenger - papers_.begin();
  if (model.NodePrice(challenger->fleet) > price)
    papers_[next].paid_until = now + model.MinimumBilled(challenger->fleet);
  leader_ = next;
}

void PaperFleets::StepTogether(CostModel model, const Demand& demand, const RateHistogram& traffic,
                               TimePoint now) {
  const Fleet before = fleet();
  TimePoint paid_until = papers_[leader_].paid_until;
  if (now < paid_until) model.required_on_nodes = std::max(model.required_on_nodes, model.Capacity(before));
  const Fleet next = BestFleet(model, Shortlist(model, traffic, traffic), before, traffic,
                               HorizonOf(demand, Demand::kWindows - 1));
  if (model.NodePrice(next) > tuning::kNewNodePriceRise * model.NodePrice(before))
    paid_until = now + model.MinimumBilled(next);
  for (PaperFleet& paper : papers_) paper = {.fleet = next, .bill = paper.bill, .paid_until = paid_until};
}

}  // namespace spillway
