#include "planner/explain/explanation.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "lib/api/units.h"
#include "planner/explain/narration.h"
#include "planner/search/search.h"

namespace spillway {
namespace {

constexpr size_t kMostListed = 5;
constexpr size_t kMostFloors = 3;
constexpr Seconds kForever{kUnlimited};

// Such as "int8 on c6i-large (cpu 1, memory 1Gi, batch 8)".
std::string Describe(const Group& group, const Objective& slo) {
  std::string shape;
  for (const auto& [name, amount] : group.resources)
    shape += std::format("{} {}, ", name, FormatQuantity(amount));
  if (group.concurrency > 1 && !slo.CountsTokens()) shape += std::format("{} jobs, ", group.concurrency);
  for (const auto& [name, value] : group.parameters) shape += std::format("{}={}, ", name, value);
  shape += slo.CountsTokens() ? std::format("{} at once", group.concurrency)
                              : std::format("batch {}", group.batch_size);
  return std::format("{} on {} ({})", group.variant, group.pool, shape);
}

std::string Describe(const SearchInput& input, const Fleet& fleet) {
  std::string text;
  for (const Group& group : input.config.GroupsOf(fleet, input.ratings)) {
    text += std::format("{}{} x {}", text.empty() ? "" : " + ", group.replicas,
                        Describe(group, input.config.service.slo));
  }
  return text.empty() ? "no replicas" : text;
}

Fleet Best(const CostModel& model, const RateHistogram& traffic) {
  return BestFleet(model, Shortlist(model, traffic, traffic), {}, traffic, kForever);
}

// Returns the fleets to compare `fleet` with: each kind of replica alone at its best count, `fleet` with a
// node more or less, and no replicas if there are endpoints.
std::vector<Fleet> Rivals(CostModel model, const Fleet& fleet, const RateHistogram& traffic) {
  std::vector<Fleet> rivals;
  if (!model.endpoints.empty()) rivals.emplace_back();
  for (size_t part = 0; part < fleet.parts.size(); ++part) {
    const auto [candidate, replicas] = fleet.parts[part];
    if (replicas == 0) continue;
    const int step = model.candidates[candidate].per_node;
    rivals.emplace_back(fleet).parts[part].replicas += step;
    if (replicas > step) rivals.emplace_back(fleet).parts[part].replicas -= step;
  }
  model.limits.min_replicas = std::max(1, model.limits.min_replicas);
  for (size_t kind = 0; kind < model.candidates.size(); ++kind) {
    if (model.candidates[kind].capacity == 0) continue;
    const Fleet alone = BestFleet(model, {kind}, {}, traffic, kForever, Effort::kQuick);
    if (alone.replicas() > 0) rivals.push_back(alone);
  }
  return rivals;
}

std::string WhyItLost(const CostModel& model, const Fleet& rival, const Fleet& fleet,
                      const RateHistogram& traffic) {
  const Score theirs = model.Evaluate(rival, rival, traffic, kForever);
  const Score ours = model.Evaluate(fleet, fleet, traffic, kForever);
  const double more = model.Bill(rival, traffic) - model.Bill(fleet, traffic);
  if (theirs.violation > ours.violation) return "It is outside spec.limits, or the pool has no room for it.";
  if (theirs.shortfall > ours.shortfall)
    return std::format("It is {:.3g} rows/s short of what the objective needs.", theirs.shortfall);
  const auto misses = [&](const Fleet& each) { return model.risk.Judge(model.ServersOf(each)).cost; };
  if (more < 0 && more + misses(rival) - misses(fleet) > 0) {
    return std::format("It saves ${:.3g}/h, and its further misses are priced at ${:.3g}/h.", -more,
                       misses(rival) - misses(fleet));
  }
  if (more > 1e-6) return std::format("It costs ${:.3g}/h more.", more);
  if (more > -1e-6) return "It saves nothing.";
  if (theirs.cost < ours.cost) return "Its saving has not yet been worth the start-up of a change.";
  const auto discount = [&](const Fleet& each) { return model.NodeBill(each) - model.NodePrice(each); };
  return more + discount(fleet) >= discount(rival) ? "The plan uses room that is paid for anyway."
                                                   : "It is less accurate, and saves almost nothing.";
}

std::vector<Explanation::Choice> RunnersUp(const SearchInput& input, const Fleet& fleet,
                                           const RateHistogram& traffic) {
  const CostModel& model = input.model;
  std::vector<std::pair<Score, Fleet>> ranking;
  for (const Fleet& rival : Rivals(model, fleet, traffic))
    ranking.emplace_back(model.Evaluate(rival, rival, traffic, kForever), rival);
  std::ranges::stable_sort(ranking, {}, &std::pair<Score, Fleet>::first);

  std::vector<Explanation::Choice> choices;
  std::set<std::string> listed = {Describe(input, fleet)};
  for (const auto& [score, rival] : ranking) {
    if (choices.size() == kMostListed) break;
    std::string name = Describe(input, rival);
    if (!listed.insert(name).second) continue;
    choices.push_back({.fleet = std::move(name),
                       .cost = model.Bill(rival, traffic),
                       .reason = WhyItLost(model, rival, fleet, traffic)});
  }
  return choices;
}

// The options that were not searched at all, those nearest to being in time first.
std::vector<Explanation::Choice> RuledOut(const SearchInput& input) {
  const Ratings& ratings = input.ratings;
  const Objective& slo = input.config.service.slo;
  std::vector<size_t> kinds;
  for (size_t kind = 0; kind < ratings.candidates.size(); ++kind) {
    if (input.model.candidates[kind].capacity == 0) kinds.push_back(kind);
  }
  std::ranges::stable_sort(kinds, {}, [&](size_t kind) { return ratings.options[kind].Needs(slo); });
  kinds.resize(std::min(kinds.size(), kMostListed));

  const auto too_slow = [](const Rating& rating) {
    return std::format("It needs {} even when idle.", DescribeTiming(rating.idle));
  };
  std::vector<Explanation::Choice> choices;
  choices.reserve(kinds.size() + ratings.endpoints.size());
  for (const size_t kind : kinds) {
    choices.push_back({.fleet = Describe(input.config.catalog.options[kind].group, slo),
                       .reason = ratings.candidates[kind].capacity == 0
                                     ? too_slow(ratings.options[kind])
                                     : "Its replicas did not become Ready."});
  }
  for (const Ratings::Endpoint& endpoint : ratings.endpoints) {
    if (!endpoint.usable)
      choices.push_back({.fleet = "endpoint " + endpoint.planned.name, .reason = too_slow(endpoint.rating)});
  }
  return choices;
}

// Copies of `service` that ask for less, each with its change in words.
std::vector<std::pair<std::string, InferenceService>> Looser(const InferenceService& service) {
  std::vector<std::pair<std::string, InferenceService>> looser;
  for (const double times : {1.5, 2.0}) {
    const Seconds latency = std::chrono::round<std::chrono::milliseconds>(times * service.slo.latency);
    const std::string field = service.slo.CountsTokens() ? "slo.firstToken: " : "slo.latency: ";
    looser.emplace_back(field + FormatDuration(latency), service).second.slo.latency = latency;
    if (!service.slo.CountsTokens()) continue;
    const Seconds per_token = std::chrono::round<std::chrono::milliseconds>(times * service.slo.per_token);
    looser.emplace_back("slo.perToken: " + FormatDuration(per_token), service).second.slo.per_token =
        per_token;
  }
  std::set<double, std::greater<>> lower;
  for (const Variant& variant : service.variants) {
    if (variant.accuracy < EnoughAccuracy(service)) lower.insert(variant.accuracy);
  }
  for (const double floor : lower | std::views::take(kMostFloors)) {
    const std::string change = std::format("accuracy: {{floor: {}}}", floor);
    looser.emplace_back(change, service).second.accuracy = {.floor = floor};
  }
  return looser;
}

}  // namespace

Explanation Explain(const ServiceConfig& config, const std::vector<ModelProfile>& profiles,
                    const InputFor& input_for, const Fleet& fleet, const RateHistogram& traffic) {
  const SearchInput input = input_for(config);
  const CostModel& model = input.model;
  Explanation explanation{.mean_rate = traffic.Over(0),
                          .required = model.risk.Required(),
                          .chosen = {.fleet = Describe(input, fleet), .cost = model.Bill(fleet, traffic)},
                          .runners_up = RunnersUp(input, fleet, traffic)};
  std::ranges::move(RuledOut(input), std::back_inserter(explanation.runners_up));

  // Savings are against the best fleet, which the running one may not have reached yet.
  const double least = model.Bill(Best(model, traffic), traffic);
  std::set<std::string> unused;
  for (const Rejection& rejection : config.catalog.rejections) unused.insert(rejection.message);
  for (const auto& [change, service] : Looser(config.service)) {
    const ServiceConfig other{service, config.pools, BuildCatalog(service, config.pools, profiles)};
    const SearchInput asked = input_for(other);
    const Fleet best = Best(asked.model, traffic);
    explanation.what_ifs.push_back({.change = change,
                                    .fleet = Describe(asked, best),
                                    .saving = least - asked.model.Bill(best, traffic)});
    // A variant that has no profile would otherwise seem to save nothing.
    for (const Rejection& rejection : other.catalog.rejections) unused.insert(rejection.message);
  }
  explanation.unused.assign(unused.begin(), unused.end());
  explanation.unused.resize(std::min(unused.size(), 4 * kMostListed));
  return explanation;
}

}  // namespace spillway
