#include "planner/search/search.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "planner/tuning.h"

namespace spillway {
namespace {

struct Scored {
  Score score{.violation = kUnlimited};
  Fleet fleet;

  void KeepBetter(const Scored& other) {
    if (other.score < score) *this = other;
  }
};

// Returns the best of `at(0)` to `at(most)`. The price of nodes is a staircase, but from one node to the next
// the score is convex, so bisection finds the right node. Where the score is only nearly convex, `slack` more
// counts are tried each way.
Scored Minimise(int most, int per_node, int slack, const auto& at) {
  int low = 0;
  for (int high = most; high - low > 2;) {
    const int middle = (low + high) / 2;
    if (at(middle + per_node).score < at(middle).score) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  Scored best;
  for (int count = std::max(0, low - slack); count <= std::min(most, low + 1 + per_node + slack); ++count) {
    best.KeepBetter(at(count));
  }
  return best;
}

class Search {
 public:
  Search(const CostModel& model, const Fleet& current, const RateHistogram& traffic, Seconds horizon)
      : model_(model), current_(current), traffic_(traffic), horizon_(horizon) {}

  [[nodiscard]] Scored Try(const Fleet& fleet) const {
    return {.score = model_.Evaluate(fleet, current_, traffic_, horizon_), .fleet = fleet};
  }

  // The best count of `kind` to go with `partner`.
  [[nodiscard]] Scored Beside(Fleet::Part partner, size_t kind) const {
    return Minimise(Most(kind), model_.candidates[kind].per_node, 0, [&](int count) {
      return Try({.parts = {partner, {.candidate = kind, .replicas = count}}});
    });
  }

  [[nodiscard]] Scored Pair(size_t a, size_t b) const {
    if (model_.candidates[a].capacity < model_.candidates[b].capacity) std::swap(a, b);
    return Minimise(Most(a), model_.candidates[a].per_node, 2,
                    [&](int count) { return Beside({.candidate = a, .replicas = count}, b); });
  }

 private:
  // The most replicas of `kind` that could be of any use.
  [[nodiscard]] int Most(size_t kind) const {
    const Candidate& candidate = model_.candidates[kind];
    const double rate = std::max({traffic_.Highest(), model_.risk.highest(), model_.required_on_nodes});
    const double replicas = rate / candidate.capacity;
    const double with_reserve = std::ceil(replicas + (4 * std::sqrt(replicas * model_.rows_per_request)) +
                                          (8 * model_.rows_per_request));
    return static_cast<int>(
        std::clamp<double>(with_reserve, model_.limits.min_replicas, model_.limits.max_replicas));
  }

  const CostModel& model_;
  const Fleet& current_;
  const RateHistogram& traffic_;
  Seconds horizon_;
};

// Returns the usable candidates, except each that another with the same pool and replicas per node matches in
// both speed and accuracy.
std::vector<size_t> Undominated(const std::vector<Candidate>& candidates) {
  std::vector<size_t> order;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].capacity > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) {
    return std::pair(candidates[i].accuracy, candidates[i].capacity);
  });
  std::map<std::pair<size_t, int>, double> fastest;
  std::vector<size_t> kept;
  for (const size_t i : order) {
    double& rival = fastest[{candidates[i].pool, candidates[i].per_node}];
    if (candidates[i].capacity <= rival) continue;
    rival = candidates[i].capacity;
    kept.push_back(i);
  }
  return kept;
}

void AddOnce(std::vector<size_t>& list, size_t candidate) {
  if (std::ranges::count(list, candidate) == 0) list.push_back(candidate);
}

}  // namespace

std::vector<size_t> Shortlist(const CostModel& model, const RateHistogram& recent,
                              const RateHistogram& usual) {
  std::vector<size_t> contenders = Undominated(model.candidates);
  if (contenders.size() <= tuning::kShortlisted + 1) return contenders;

  std::vector<size_t> shortlist = {contenders.front()};  // The most accurate.
  for (const RateHistogram* traffic : {&recent, &usual}) {
    const Fleet nothing;
    const Search search(model, nothing, *traffic, Seconds(kUnlimited));
    std::vector<std::pair<Score, size_t>> ranking;
    for (const size_t kind : contenders) {
      const Scored best = search.Beside({}, kind);
      const Fleet one{.parts = {{{.candidate = kind, .replicas = 1}}}};
      ranking.emplace_back(best.fleet.replicas() > 0 ? best.score : search.Try(one).score, kind);
    }
    std::ranges::partial_sort(ranking, ranking.begin() + tuning::kShortlisted);
    for (size_t place = 0; place < tuning::kShortlisted; ++place) AddOnce(shortlist, ranking[place].second);
  }

  std::map<std::pair<size_t, bool>, size_t> thriftiest;
  for (const size_t kind : contenders) {
    const Candidate& candidate = model.candidates[kind];
    const bool earns_credit = candidate.accuracy >= model.mean_accuracy.value_or(candidate.accuracy);
    size_t& holder = thriftiest.try_emplace({candidate.pool, earns_credit}, kind).first->second;
    const Candidate& rival = model.candidates[holder];
    if (candidate.capacity * candidate.per_node > rival.capacity * rival.per_node) holder = kind;
  }
  // A fleet has two parts, so a few pools are choice enough.
  std::vector<std::tuple<bool, double, size_t>> partners;
  for (const auto& [where, kind] : thriftiest) {
    const Candidate& candidate = model.candidates[kind];
    const NodeOffer& offer = model.offers[candidate.pool];
    if (offer.room > 0) {
      partners.emplace_back(where.second, offer.price_per_hour / (candidate.capacity * candidate.per_node),
                            kind);
    }
  }
  std::ranges::sort(partners);
  std::array<size_t, 2> taken{};
  for (const auto& [earns_credit, price, kind] : partners) {
    if (taken[earns_credit ? 1 : 0]++ < tuning::kShortlisted) AddOnce(shortlist, kind);
  }
  return shortlist;
}

Fleet BestFleet(const CostModel& model, std::vector<size_t> shortlist, const Fleet& current,
                const RateHistogram& traffic, Seconds horizon, Effort effort) {
  const Search search(model, current, traffic, horizon);
  Fleet usable;
  std::vector<size_t> anchors;
  for (size_t i = 0; i < current.parts.size(); ++i) {
    const Fleet::Part& part = current.parts[i];
    if (part.replicas == 0 || model.candidates[part.candidate].capacity == 0) continue;
    usable.parts[i] = part;
    AddOnce(shortlist, part.candidate);
    AddOnce(anchors, part.candidate);
  }
  Scored best = search.Try(usable);
  for (const size_t kind : shortlist) best.KeepBetter(search.Beside({}, kind));

  if (effort == Effort::kQuick) {
    if (anchors.size() == 2) {
      best.KeepBetter(search.Beside(usable.parts[0], usable.parts[1].candidate));
      best.KeepBetter(search.Beside(usable.parts[1], usable.parts[0].candidate));
    }
    return best.fleet;
  }

  // Under a mean accuracy, two kinds may do well together though neither can alone. A few can all be paired.
  if (model.mean_accuracy && shortlist.size() <= tuning::kShortlisted + 1) anchors = shortlist;
  // Each member of the best fleet so far is tried with every partner, until that brings in no new member.
  for (size_t done = 0;; ++done) {
    for (const Fleet::Part& part : best.fleet.parts) {
      if (part.replicas > 0) AddOnce(anchors, part.candidate);
    }
    if (done == anchors.size()) return best.fleet;
    for (const size_t partner : shortlist) {
      const auto tried = anchors.begin() + static_cast<std::ptrdiff_t>(done) + 1;
      if (std::find(anchors.begin(), tried, partner) == tried)
        best.KeepBetter(search.Pair(anchors[done], partner));
    }
  }
}

}  // namespace spillway
