#include "simulator/trial.h"

#include "simulator/hindsight.h"
#include "simulator/simulation.h"

namespace spillway::simulator {
namespace {

// The part of a baseline's time that goes to tuning, roughly.
constexpr double kTuning = 0.85;

class ProgressObserver final : public Observer {
 public:
  ProgressObserver(std::function<void(double)> report, double from)
      : report_(std::move(report)), from_(from) {}
  void OnProgress(double done) override { report_(std::lerp(from_, 1.0, done)); }

 private:
  std::function<void(double)> report_;
  double from_;
};

std::string Describe(const Setting& setting, const Stock& stock) {
  if (setting.baseline == Baseline::kServerless) return stock.endpoint.value().planned.name;
  const Group& group = stock.items[setting.option].option.group;
  std::string text;
  if (stock.items.size() > 1)
    text = std::format("{} on {:g} cores of {}, ", group.variant, Amount(group.resources, "cpu"), group.pool);
  if (group.batch_size > 1) text += std::format("batches of {}, ", group.batch_size);
  if (setting.baseline == Baseline::kStatic || setting.baseline == Baseline::kFixedSpill)
    return text + std::format("{} replicas", setting.floor);
  text += setting.baseline == Baseline::kPeakSpill
              ? std::format("{:.0f}% of the peak", 100 / setting.target)
              : std::format("target {:.0f}%, floor {}", 100 * setting.target, setting.floor);
  if (setting.baseline != Baseline::kKpa) text += std::format(", window {:g} s", setting.window.count());
  return text;
}

}  // namespace

Result<Trial> Try(const Scenario& scenario, std::string_view policy, const Knobs& knobs,
                  std::vector<Observer*> observers, const std::function<void(double)>& progress) {
  Trial trial{.policy = std::string(policy)};
  if (policy == "hindsight") {
    Result<Summary> summary = Hindsight(scenario);
    if (!summary.ok()) return summary.error();
    trial.summary = *std::move(summary);
    return trial;
  }

  const std::map<std::string_view, Baseline> baselines = {{"static", Baseline::kStatic},
                                                          {"hpa", Baseline::kHpa},
                                                          {"kpa", Baseline::kKpa},
                                                          {"serverless", Baseline::kServerless},
                                                          {"peak-spill", Baseline::kPeakSpill},
                                                          {"fixed-spill", Baseline::kFixedSpill}};
  const auto services = static_cast<double>(scenario.traces.size());
  Policies policies;
  for (size_t service = 0; service < scenario.traces.size(); ++service) {
    if (policy == "spillway") {
      policies.push_back(MakeSpillwayPolicy(scenario, service));
      continue;
    }
    const Result<Setting> setting =
        Tune(scenario.Alone(service), baselines.at(policy), knobs,
             [&](double done) { progress(kTuning * (static_cast<double>(service) + done) / services); });
    if (!setting.ok()) return setting.error();
    const Stock stock(scenario, service);
    policies.push_back(MakeBaselinePolicy(stock, *setting));
    trial.settings.push_back(Describe(*setting, stock));
  }
  ProgressObserver reporter(progress, trial.settings.empty() ? 0 : kTuning);
  observers.push_back(&reporter);
  trial.summary = Simulate(scenario, std::move(policies), {.observers = observers});
  return trial;
}

}  // namespace spillway::simulator
