// The planner's targets on real traces. Costs are over the figures of an independent model.

#include "simulator/trial.h"
#include "tests/shared.h"
#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

struct Reference {
  std::string trace;
  double scale = 1;
  std::string fleet;
  double hindsight = 0;
  double hpa = 0;
};

const std::map<std::string, Reference>& References() {
  static const std::map<std::string, Reference> kRuns = {
      {"bursty", {"azure_llm_2023_code", 10, "cpu", 0.261, 1.643}},
      {"steady", {"azure_llm_2023_conv", 10, "cpu", 0.324, 0.451}},
      {"surges", {"twitter_2021_day21_1s", 1, "cpu", 7.408, 22.14}},
      {"daily", {"azure_functions_2019_http_60s", 5, "cpu", 6.155, 7.242}},
      {"quiet", {"nasa_1995_jul11-13_1s", 1, "cpu", 0.910, 6.120}},
      {"bursty-gpu", {"azure_llm_2023_code", 100, "gpu", 1.042, 2.098}}};
  return kRuns;
}

class ScenariosTest : public testing::Test {
 protected:
  void SetUp() override {
    SHARED_OR_SKIP(scenarios, "scenarios");
    SHARED_OR_SKIP(traces, "data/traces");
    scenarios_ = scenarios;
    traces_ = traces;
  }

  [[nodiscard]] Scenario Load(const std::string& name, const std::string& fleet = "") const {
    const Reference& run = References().at(name);
    return {.manifests = *ReadManifests({scenarios_ / ((fleet.empty() ? run.fleet : fleet) + ".yaml")}),
            .traces = {*Trace::Open(traces_ / (run.trace + ".csv"), {.scale = run.scale})}};
  }

  static void RemoveEndpoints(Scenario& scenario) {
    InferenceService& service = scenario.manifests.services[0];
    for (Variant& variant : service.variants) variant.endpoints.clear();
    service.limits.min_replicas = 1;
  }

  std::filesystem::path scenarios_;
  std::filesystem::path traces_;
};

TEST_F(ScenariosTest, ThePlannerComesCloseToHindsight) {
  for (const auto& [name, reference] : References()) {
    SCOPED_TRACE(name);
    const Scenario scenario = Load(name);
    const Summary summary = Simulate(scenario);
    EXPECT_LE(Bill(summary) / reference.hindsight, name == "bursty-gpu" ? 1.16 : 1.1);
    EXPECT_GE(summary.all.InTimeShare(), 0.99);
    EXPECT_GE(summary.all.WindowShare(), 0.9);
    EXPECT_NEAR(Bill(Try(scenario, "hindsight", {})->summary) / reference.hindsight, 1, 0.05);
  }
}

TEST_F(ScenariosTest, TunedHpaAgreesWithTheReference) {
  for (const std::string name : {"bursty", "steady"}) {
    EXPECT_NEAR(Bill(Try(Load(name), "hpa", {})->summary) / References().at(name).hpa, 1, 0.15) << name;
  }
}

TEST_F(ScenariosTest, WithNoEndpointItCostsLittleMoreThanHpaTunedInHindsight) {
  for (const std::string name : {"steady", "daily"}) {
    SCOPED_TRACE(name);
    Scenario scenario = Load(name);
    RemoveEndpoints(scenario);
    const Summary summary = Simulate(scenario);
    EXPECT_GE(summary.all.InTimeShare(), 0.99);
    EXPECT_LE(Bill(summary) / References().at(name).hpa, 1.15);
  }
}

TEST_F(ScenariosTest, WithNoEndpointALighterVariantTakesTheSurges) {
  Scenario scenario = Load("surges", "joint");
  RemoveEndpoints(scenario);
  InferenceService& service = scenario.manifests.services[0];
  std::erase_if(service.variants, [](const Variant& variant) {
    return variant.name != "resnet50" && variant.name != "resnet18";
  });
  service.accuracy = {.floor = 69, .mean = 72};
  scenario.histories = {*Trace::Open(scenarios_ / "nodes-only/spikes_history.csv")};
  Recorder recorder;
  const Summary summary = Simulate(scenario, {.observers = {&recorder}});
  EXPECT_GE(summary.all.InTimeShare(), 0.99);
  EXPECT_GT(recorder.rows["resnet18"], summary.all.requests / 20);
  EXPECT_LT(Bill(summary), 0.8 * References().at("surges").hpa);
  for (const Recorder::Minute& run : recorder.Runs(10)) EXPECT_GE(run.accuracy / run.answers, 72);
}

TEST_F(ScenariosTest, AGpuFleetWithAWeekOfHistoryBeatsHpaTunedInHindsight) {
  for (const auto& [name, scale, hpa] : {std::tuple("weekdays", 200.0, 252.6), {"spikes", 2.0, 417.1}}) {
    SCOPED_TRACE(name);
    const std::string stem = scenarios_ / "nodes-only" / name;
    const Summary summary = Simulate({.manifests = *ReadManifests({scenarios_ / "nodes-only/service.yaml"}),
                                      .traces = {*Trace::Open(stem + "_trace.csv", {.scale = scale})},
                                      .histories = {*Trace::Open(stem + "_history.csv", {.scale = scale})}});

    EXPECT_GE(summary.all.InTimeShare(), 0.99);
    EXPECT_LE(Bill(summary), 0.75 * hpa);
  }
}

TEST_F(ScenariosTest, TheObjectiveHoldsOnRealSpotAvailability) {
  SHARED_OR_SKIP(availability, "data/prices/spot_v100_us-east-2a.json");
  Scenario scenario = Load("daily");
  NodePool& pool = scenario.manifests.pools.at("c6i-large").nodes.value();
  pool.spot = true;
  pool.price_per_hour *= 0.37;
  scenario.hardships.availability["c6i-large"] = *ReadAvailability(availability);
  std::vector<int>& nodes = scenario.hardships.availability["c6i-large"].nodes;
  nodes.erase(nodes.begin(), nodes.begin() + 288);  // The first day has no interruption.
  const Summary summary = Simulate(scenario);
  EXPECT_GE(summary.all.InTimeShare(), 0.99);
  EXPECT_GE(summary.all.WindowShare(), 0.9);
}

}  // namespace
}  // namespace spillway::simulator
