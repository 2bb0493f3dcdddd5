#include "simulator/tuning.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "simulator/simulation.h"

namespace spillway::simulator {
namespace {

constexpr int kMaxFloors = 24;
constexpr int kMaxCounts = 400;

// A setting's cost and misses as estimated by a quick per-second model. The cost is close, but the misses are
// too few, because the model ignores bursts within a second and cold starts.
struct Estimate {
  Setting setting;
  double cost = 0;
  double missed = 0;
};

// The part of a second in which a backlog that goes from `from` to `to` is above `limit`.
double PartAbove(double from, double to, double limit) {
  const auto [low, high] = std::minmax(from, to);
  if (high <= limit) return 0;
  return low >= limit ? 1 : (high - limit) / (high - low);
}

Estimate EstimateOf(const Stock& stock, const Setting& setting, const std::vector<float>& counts,
                    double max_missed) {
  const Stock::Item& item = stock.items[setting.option];
  const auto first = static_cast<std::ptrdiff_t>(std::min<size_t>(60, counts.size()));
  Scaler scaler(setting, item.capacity, item.most,
                std::reduce(counts.begin(), counts.begin() + first, 0.0) / static_cast<double>(first));
  std::deque<size_t> starting;  // The second at which each replica on order is ready.
  int ready = scaler.replicas();
  double price = item.PricePerHour(ready) / kSecondsPerHour;
  double backlog = 0;
  Estimate estimate{.setting = setting};
  for (size_t second = 0; second < counts.size() && estimate.missed <= max_missed; ++second) {
    for (; !starting.empty() && starting.front() <= second; starting.pop_front()) ++ready;
    const double capacity = ready * item.capacity;
    const double limit = capacity * item.patience.count();
    const double reached = backlog + counts[second] - capacity;
    const double overflow = std::max(0.0, reached - limit);
    if (setting.spills()) {
      estimate.cost += overflow * stock.endpoint.value().price_per_row;
    } else {
      estimate.missed +=
          setting.deadline_queue ? overflow : counts[second] * PartAbove(backlog, reached, limit);
    }
    backlog = std::max(0.0, setting.spills() || setting.deadline_queue ? reached - overflow : reached);
    estimate.cost += price;

    scaler.Add(counts[second], ready);
    if (ready + std::ssize(starting) == scaler.replicas()) continue;
    ready = std::min(ready, scaler.replicas());
    // A replica that can share an existing node does not wait for a node to boot.
    const Seconds lead = item.option.per_node == 1 ? item.option.lead : item.option.group.startup;
    starting.resize(scaler.replicas() - ready, second + static_cast<size_t>(lead.count()));
    price = item.PricePerHour(scaler.replicas()) / kSecondsPerHour;
  }
  return estimate;
}

// From `least` to `most` in at most about `count` steps of whole nodes.
std::vector<int> Steps(int least, int most, int per_node, int count) {
  std::vector<int> steps = {least};
  const int stride = per_node * std::max(1, most / per_node / count);
  for (int step = stride; step < most + stride; step += stride) {
    if (step > least) steps.push_back(std::min(step, most));
  }
  return steps;
}

std::vector<Seconds> Windows(Baseline baseline, const Knobs& knobs) {
  if (knobs.window) return {*knobs.window};
  if (baseline == Baseline::kHpa) return {0s, 300s};
  if (baseline == Baseline::kPeakSpill) return {60s, 360s};
  return {0s};
}

std::vector<double> Targets(Baseline baseline, const Knobs& knobs) {
  if (knobs.target) return {*knobs.target};
  std::vector<double> targets;
  for (int percent = 120; percent >= 10; percent -= 5) targets.push_back(percent / 100.0);
  if (baseline == Baseline::kPeakSpill) {
    std::ranges::reverse(targets);
    for (double& headroom : targets) headroom = 1 / headroom;
  }
  return targets;
}

std::vector<int> Floors(const Stock::Item& item, const Setting& setting, bool scales, const Knobs& knobs,
                        double peak) {
  if (knobs.floor) return {*knobs.floor};
  const int most = static_cast<int>(
      std::min<double>(item.most, std::ceil((scales ? 1 : 3) * peak / item.capacity) + (scales ? 1 : 8)));
  std::vector<int> floors =
      Steps(setting.spills() ? 0 : 1, most, item.option.per_node, scales ? kMaxFloors : kMaxCounts);
  if (setting.baseline == Baseline::kPeakSpill || (scales && knobs.target)) floors.resize(1);
  return floors;
}

// Every setting to consider, grouped in chains. Each setting is at least as safe as the one before it.
std::vector<std::vector<Setting>> Chains(const Stock& stock, Baseline baseline, const Knobs& knobs,
                                         double peak) {
  const std::vector<Seconds> windows = Windows(baseline, knobs);
  const std::vector<double> targets = Targets(baseline, knobs);
  const bool scales = baseline != Baseline::kStatic && baseline != Baseline::kFixedSpill;
  std::vector<std::vector<Setting>> chains;
  for (size_t option = 0; option < stock.items.size(); ++option) {
    Setting setting{.baseline = baseline, .option = option, .deadline_queue = knobs.deadline_queue};
    if (!scales) chains.emplace_back();
    for (const int floor : Floors(stock.items[option], setting, scales, knobs, peak)) {
      setting.floor = floor;
      if (!scales) {
        chains.back().push_back(setting);
        continue;
      }
      for (const Seconds window : windows) {
        setting.window = window;
        chains.emplace_back();
        for (const double target : targets) chains.back().emplace_back(setting).target = target;
      }
    }
  }
  return chains;
}

class Tuner {
 public:
  Tuner(const Scenario& scenario, const Stock& stock) : scenario_(scenario), stock_(stock) {}

  // Simulates only the settings that could beat the best so far, and bisects `chain` for the first setting
  // that keeps the objective.
  void Search(std::vector<Estimate> chain) {
    std::erase_if(chain, [&](const Estimate& estimate) { return estimate.cost >= best_estimate_; });
    if (chain.empty()) return;
    // With an endpoint, the cheapest setting can lie in the middle of the chain, and may keep the objective.
    chain.erase(chain.begin(), std::ranges::min_element(chain, {}, &Estimate::cost));
    if (Passes(chain.front()) || chain.size() == 1 || !Passes(chain.back())) return;
    std::ignore = std::partition_point(chain.begin() + 1, chain.end() - 1,
                                       [&](const Estimate& estimate) { return !Passes(estimate); });
  }

  [[nodiscard]] const std::optional<Setting>& best() const { return best_; }

 private:
  bool Passes(const Estimate& estimate) {
    const Setting& setting = estimate.setting;
    if (std::ranges::any_of(failed_, [&](const Setting& safer) {
          return safer.option == setting.option && safer.floor >= setting.floor &&
                 safer.target <= setting.target && safer.window >= setting.window;
        })) {
      return false;
    }
    Policies policies;
    policies.push_back(MakeBaselinePolicy(stock_, setting));
    const Summary summary = Simulate(scenario_, std::move(policies), {.stop_on_failure = true});
    if (!summary.keeps_objectives) {
      failed_.push_back(setting);
    } else if (summary.cost.Total() < best_cost_) {
      best_cost_ = summary.cost.Total();
      best_estimate_ = estimate.cost;
      best_ = setting;
    }
    return summary.keeps_objectives;
  }

  const Scenario& scenario_;
  const Stock& stock_;
  std::vector<Setting> failed_;
  std::optional<Setting> best_;
  double best_cost_ = kUnlimited;
  double best_estimate_ = kUnlimited;
};

}  // namespace

Result<Setting> Tune(const Scenario& scenario, Baseline baseline, const Knobs& knobs,
                     const std::function<void(double)>& progress) {
  const InferenceService& service = scenario.manifests.services[0];
  const Stock stock(scenario, 0);
  const Setting plain{.baseline = baseline};
  if (plain.spills() && !stock.endpoint)
    return Fail("{} has no endpoint that is in time and accurate enough", service.name);
  if (baseline == Baseline::kServerless) return plain;
  if (stock.items.empty())
    return Fail("{} has no shape on nodes that is in time and accurate enough", service.name);

  const std::vector<float> counts = scenario.CountBySecond(0);
  const std::vector<std::vector<Setting>> chains = Chains(stock, baseline, knobs, std::ranges::max(counts));
  if (chains.size() == 1 && chains[0].size() == 1) return chains[0][0];
  const double max_missed = 1.2 * service.slo.MissBudget() *
                            static_cast<double>(scenario.traces[0].requests() * scenario.RowsOf(0));
  std::vector<std::vector<Estimate>> hopefuls;
  double done = 0;
  for (const std::vector<Setting>& chain : chains) {
    std::vector<Estimate> estimates;
    for (const Setting& setting : chain | std::views::reverse) {
      const Estimate estimate = EstimateOf(stock, setting, counts, max_missed);
      if (estimate.missed > max_missed) break;
      estimates.insert(estimates.begin(), estimate);
    }
    if (!estimates.empty()) hopefuls.push_back(std::move(estimates));
    progress(0.2 * ++done / static_cast<double>(chains.size()));
  }

  std::ranges::stable_sort(
      hopefuls, {}, [](const auto& chain) { return std::ranges::min(chain, {}, &Estimate::cost).cost; });
  Tuner tuner(scenario, stock);
  done = 0;
  for (const std::vector<Estimate>& chain : hopefuls) {
    tuner.Search(chain);
    progress(0.2 + (0.8 * std::sqrt(++done / static_cast<double>(hopefuls.size()))));
  }
  return tuner.best().value_or(chains.back().back());
}

}  // namespace spillway::simulator
