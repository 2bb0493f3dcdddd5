#include "planner/explain/explanation.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "lib/api/units.h"
#include "planner/search/search.h"

namespace spillway {
namespace {

constexpr size_t kMostListed = 5;
constexpr size_t kMostFloors = 3;
constexpr Seconds kForever{kUnlimited};

// Such as "int8 on c6i-large (cpu 1, memory 1Gi, batch 8)".
std::string Describe(const Group& group) {
  std::string shape;
  for (const auto& [name, amount] : group.resources)
    shape += std::format("{} {}, ", name, FormatQuantity(amount));
  if (group.concurrency > 1) shape += std::format("{} jobs, ", group.concurrency);
  for (const auto& [name, value] : group.parameters) shape += std::format("{}={}, ", name, value);
  return std::format("{} on {} ({}batch {})", group.variant, group.pool, shape, group.batch_size);
}

std::string Describe(const Question& question, const Fleet& fleet) {
  std::string text;
  for (const Group& group : question.brief.GroupsOf(fleet, question.menu))
    text += std::format("{}{} x {}", text.empty() ? "" : " + ", group.replicas, Describe(group));
  return text.empty() ? "no replicas" : text;
}

Fleet Best(const Problem& problem, const RateHistogram& traffic) {
  return BestFleet(problem, Shortlist(problem, traffic, traffic), {}, traffic, kForever);
}

// Each kind of replica on its own at its best count, a node more or less of `fleet`, and nothing at all.
std::vector<Fleet> Rivals(Problem problem, const Fleet& fleet, const RateHistogram& traffic) {
  std::vector<Fleet> rivals;
  if (!problem.outlets.empty()) rivals.emplace_back();
  for (size_t part = 0; part < fleet.parts.size(); ++part) {
    const auto [candidate, replicas] = fleet.parts[part];
    if (replicas == 0) continue;
    const int step = problem.candidates[candidate].per_node;
    rivals.emplace_back(fleet).parts[part].replicas += step;
    if (replicas > step) rivals.emplace_back(fleet).parts[part].replicas -= step;
  }
  problem.limits.min_replicas = std::max(1, problem.limits.min_replicas);
  for (size_t kind = 0; kind < problem.candidates.size(); ++kind) {
    if (problem.candidates[kind].capacity == 0) continue;
    const Fleet alone = BestFleet(problem, {kind}, {}, traffic, kForever, Effort::kQuick);
    if (alone.replicas() > 0) rivals.push_back(alone);
  }
  return rivals;
}

std::string WhyItLost(const Problem& problem, const Fleet& rival, const Fleet& fleet,
                      const RateHistogram& traffic) {
  const Score theirs = problem.Evaluate(rival, rival, traffic, kForever);
  const Score ours = problem.Evaluate(fleet, fleet, traffic, kForever);
  const double more = problem.Bill(rival, traffic) - problem.Bill(fleet, traffic);
  if (theirs.violation > ours.violation) return "It is outside spec.limits, or the pool has no room for it.";
  if (theirs.shortfall > ours.shortfall)
    return std::format("It is {:.1f} rows/s short of what the objective needs.", theirs.shortfall);
  if (more > 1e-6) return std::format("It costs ${:.3g}/h more.", more);
  if (more > -1e-6) return "It saves nothing.";
  if (theirs.cost < ours.cost) return "Its saving has not yet been worth the start-up of a change.";
  const auto discount = [&](const Fleet& each) { return problem.NodeBill(each) - problem.NodePrice(each); };
  return more + discount(fleet) >= discount(rival) ? "The plan uses room that is paid for anyway."
                                                   : "It is less accurate, and saves almost nothing.";
}

std::vector<Explanation::Choice> RunnersUp(const Question& question, const Fleet& fleet,
                                           const RateHistogram& traffic) {
  const Problem& problem = question.problem;
  std::vector<std::pair<Score, Fleet>> ranking;
  for (const Fleet& rival : Rivals(problem, fleet, traffic))
    ranking.emplace_back(problem.Evaluate(rival, rival, traffic, kForever), rival);
  std::ranges::stable_sort(ranking, {}, &std::pair<Score, Fleet>::first);

  std::vector<Explanation::Choice> choices;
  std::set<std::string> listed = {Describe(question, fleet)};
  for (const auto& [score, rival] : ranking) {
    if (choices.size() == kMostListed) break;
    std::string name = Describe(question, rival);
    if (!listed.insert(name).second) continue;
    choices.push_back({.fleet = std::move(name),
                       .cost = problem.Bill(rival, traffic),
                       .reason = WhyItLost(problem, rival, fleet, traffic)});
  }
  return choices;
}

// The options that were not searched at all, those nearest to being in time first.
std::vector<Explanation::Choice> RuledOut(const Question& question) {
  const Menu& menu = question.menu;
  std::vector<size_t> kinds;
  for (size_t kind = 0; kind < menu.candidates.size(); ++kind) {
    if (question.problem.candidates[kind].capacity == 0) kinds.push_back(kind);
  }
  std::ranges::stable_sort(kinds, {}, [&](size_t kind) { return menu.ratings[kind].worst; });
  kinds.resize(std::min(kinds.size(), kMostListed));

  const auto too_slow = [](const Rating& rating) {
    return std::format("It needs {:.0f}ms even when idle.", rating.worst / 1ms);
  };
  std::vector<Explanation::Choice> choices;
  choices.reserve(kinds.size() + menu.endpoints.size());
  for (const size_t kind : kinds) {
    choices.push_back({.fleet = Describe(question.brief.catalog.options[kind].group),
                       .reason = menu.candidates[kind].capacity == 0 ? too_slow(menu.ratings[kind])
                                                                     : "Its replicas did not become Ready."});
  }
  for (const Menu::Endpoint& endpoint : menu.endpoints) {
    if (!endpoint.usable)
      choices.push_back({.fleet = "endpoint " + endpoint.spill.name, .reason = too_slow(endpoint.rating)});
  }
  return choices;
}

// Copies of `service` that ask for less, each with its change in words.
std::vector<std::pair<std::string, InferenceService>> Looser(const InferenceService& service) {
  std::vector<std::pair<std::string, InferenceService>> looser;
  for (const double times : {1.5, 2.0}) {
    const Seconds latency = std::chrono::ceil<std::chrono::milliseconds>(times * service.slo.latency);
    looser.emplace_back("slo.latency: " + FormatDuration(latency), service).second.slo.latency = latency;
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

Explanation Explain(const Brief& brief, const std::vector<ModelProfile>& profiles, const Pose& pose,
                    const Fleet& fleet, const RateHistogram& traffic) {
  const Question question = pose(brief);
  const Problem& problem = question.problem;
  Explanation explanation{
      .mean_rate = traffic.Over(0),
      .required = problem.required,
      .chosen = {.fleet = Describe(question, fleet), .cost = problem.Bill(fleet, traffic)},
      .runners_up = RunnersUp(question, fleet, traffic)};
  std::ranges::move(RuledOut(question), std::back_inserter(explanation.runners_up));

  // Savings are against the best fleet, which the running one may not have reached yet.
  const double least = problem.Bill(Best(problem, traffic), traffic);
  std::set<std::string> unused;
  for (const Rejection& rejection : brief.catalog.rejections) unused.insert(rejection.message);
  for (const auto& [change, service] : Looser(brief.service)) {
    const Brief other{service, brief.pools, BuildCatalog(service, brief.pools, profiles)};
    const Question asked = pose(other);
    const Fleet best = Best(asked.problem, traffic);
    explanation.what_ifs.push_back({.change = change,
                                    .fleet = Describe(asked, best),
                                    .saving = least - asked.problem.Bill(best, traffic)});
    // A variant that has no profile would otherwise seem to save nothing.
    for (const Rejection& rejection : other.catalog.rejections) unused.insert(rejection.message);
  }
  explanation.unused.assign(unused.begin(), unused.end());
  explanation.unused.resize(std::min(unused.size(), 4 * kMostListed));
  return explanation;
}

}  // namespace spillway
