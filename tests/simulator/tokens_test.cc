// A language model on GPUs, beside a hosted API.

#include "tests/shared.h"
#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

struct Answers final : Observer {
  void OnRequest(const Request& request) override {
    if (request.batch >= 0) (request.spilled ? spilled : on_nodes).push_back(request);
  }
  static double Mean(const std::vector<Request>& requests, int TokenCounts::* count) {
    double sum = 0;
    for (const Request& request : requests) sum += request.tokens.*count;
    return sum / static_cast<double>(requests.size());
  }

  std::vector<Request> on_nodes;
  std::vector<Request> spilled;
};

Lengths Chats() {
  std::vector<Job> jobs;
  for (const int input : {100, 300, 600, 2000}) {
    for (const int output : {15, 60, 150, 400}) jobs.push_back({.input = input, .output = output});
  }
  return Lengths::Of(jobs);
}

class TokensTest : public testing::Test {
 protected:
  Summary Run(const Trace& trace, const Lengths& lengths = Chats()) {
    answers_ = {};
    recorder_ = {};
    scenario_.traces = {trace};
    scenario_.lengths = {{0, lengths}};
    return Simulate(scenario_, {.observers = {&answers_, &recorder_}});
  }
  InferenceService& service() { return scenario_.manifests.services[0]; }
  void FixReplicas(int count) { service().limits.min_replicas = service().limits.max_replicas = count; }
  ApiTerms& api() { return scenario_.manifests.pools.at("api").serverless.value().api.value(); }

  Scenario scenario_{.manifests = *ReadManifests({"tests/simulator/chat.yaml"})};
  Answers answers_;
  Recorder recorder_;
};

TEST_F(TokensTest, SteadyTrafficGetsGpusAndOnlyItsSurgeGoesToTheApi) {
  const Summary summary = Run(Steps({{20min, 25}, {1min, 80}, {10min, 25}}));
  EXPECT_TRUE(summary.keeps_objectives);
  EXPECT_GT(summary.cost.nodes, summary.cost.serverless);
  double price = 0;
  for (const Observer::Request& request : answers_.spilled) price += api().prices.Of(request.tokens);
  EXPECT_GT(price, 0);
  EXPECT_NEAR(summary.cost.serverless, price, 1e-6);
}

TEST_F(TokensTest, AnApiThatIsCheaperThanABusyGpuGetsEverything) {
  api().prices = {.input = 0.02, .cached_input = 0.02, .output = 0.04};
  const Summary summary = Run(Steps({{20min, 25}}));
  EXPECT_TRUE(summary.keeps_objectives);
  EXPECT_EQ(summary.cost.nodes, 0);
}

TEST_F(TokensTest, WhatAnApisRateLimitCannotTakeGetsGpusHoweverCheapTheApiIs) {
  api() = {.prices = {.input = 0.02, .cached_input = 0.02, .output = 0.04}, .tokens_per_minute = 300'000};
  EXPECT_TRUE(Run(Steps({{20min, 25}})).keeps_objectives);
  std::map<int64_t, double> by_minute;
  for (const Observer::Request& request : answers_.spilled)
    by_minute[SecondOf(request.arrived) / 60] += request.tokens.input + request.tokens.output;
  // Prompts are estimated, and answers not known, when they are sent.
  for (const auto& [minute, tokens] : by_minute) EXPECT_LT(tokens, 1.05 * 300'000) << minute;
}

TEST_F(TokensTest, GpusThatAreTooSlowAreBoughtOnlyAsFarAsTheyAreRequired) {
  service().slo.per_token = 14500us;
  EXPECT_EQ(Run(Steps({{30min, 25}})).cost.nodes, 0);
  service().limits.min_replicas = 1;
  EXPECT_NEAR(Run(Steps({{30min, 25}})).cost.nodes, 1, 0.01);
}

TEST_F(TokensTest, TheCostLimitCoversTokens) {
  service().limits.max_cost_per_hour = 3;
  const Summary summary = Run(Steps({{1h, 15}}));
  EXPECT_GT(summary.cost.serverless, 0.3);
  EXPECT_LE(Bill(summary), 3.01);
}

TEST_F(TokensTest, OverloadWithNoApiLeavesMostOfWhatFitsInTime) {
  service().variants[0].endpoints.clear();
  FixReplicas(2);
  const Summary within = Run(Steps({{5min, 16}}));
  ASSERT_TRUE(within.keeps_objectives);
  EXPECT_GT(Run(Steps({{5min, 50}})).all.in_time, 0.9 * within.all.in_time);
}

TEST_F(TokensTest, ShortAnswersKeepTheirPaceOnEnginesTwiceAsSlowAsTheirProfile) {
  FixReplicas(2);
  scenario_.hardships.slowdown = 2;
  const Lengths completions = Lengths::Of({{.input = 3000, .output = 8}, {.input = 1500, .output = 30}});
  EXPECT_TRUE(Run(Steps({{20min, 10}}), completions).keeps_objectives);
  EXPECT_GT(answers_.on_nodes.size(), 4000);
}

TEST_F(TokensTest, WhenSlotsAreShortWhatSpillsIsWhatTheApiDoesCheapest) {
  FixReplicas(1);
  const Trace overload = Steps({{10min, 8}});
  const Lengths two_kinds = Lengths::Of({{.input = 1500, .output = 20}, {.input = 200, .output = 1000}});
  // A request at random has 850 tokens in.
  api().prices = {.input = 1, .cached_input = 1, .output = 0.1};
  Run(overload, two_kinds);
  EXPECT_LT(Answers::Mean(answers_.spilled, &TokenCounts::input), 700);
  api().prices = {.input = 0.1, .cached_input = 0.1, .output = 5};
  Run(overload, two_kinds);
  EXPECT_GT(Answers::Mean(answers_.spilled, &TokenCounts::input), 1000);
}

TEST_F(TokensTest, ReplicasDivideTheDocumentsThatNoOneCacheCouldHold) {
  FixReplicas(4);
  std::vector<Job> jobs;
  for (uint64_t document = 0; document < 60; ++document) {
    const Prefix prefix{.blocks = {document}, .block_tokens = 4000};
    jobs.push_back({.input = 4100, .output = 30, .prefix = std::make_shared<const Prefix>(prefix)});
  }
  EXPECT_TRUE(Run(Steps({{5min, 20}}), Lengths::Of(jobs)).keeps_objectives);
  EXPECT_GT(Answers::Mean(answers_.on_nodes, &TokenCounts::cached), 0.9 * 4000);
}

TEST_F(TokensTest, TheGpuAndTheVariantAreChosenByWhatTheirTokensCost) {
  Manifests& manifests = scenario_.manifests;
  // The large GPU is three times as quick, with three times the cache.
  (manifests.pools["large"] = manifests.pools.at("gpu")).name = "large";
  double& price = manifests.pools.at("large").nodes.value().price_per_hour;
  service().variants[0].pools.emplace_back("large");
  const auto add_profile = [&](const std::string& variant, const std::string& pool, int times) {
    ModelProfile profile = manifests.profiles[0];
    std::tie(profile.variant, profile.pool) = std::pair(variant, pool);
    Engine& engine = profile.shapes[0].engine.value();
    engine = engine.SlowedBy(kAsProfiled * (1.0 / times));
    engine.cache_tokens *= times;
    manifests.profiles.push_back(profile);
  };
  add_profile("full", "large", 3);
  const auto chosen = [&] {
    EXPECT_TRUE(Run(Steps({{5min, 100}})).keeps_objectives);
    return std::ranges::max(recorder_.plans.back().second.groups, {}, &Group::share);
  };
  price = 4;
  EXPECT_EQ(chosen().pool, "large");
  price = 9;
  EXPECT_EQ(chosen().pool, "gpu");

  service().variants[0].accuracy = 70;
  service().variants.push_back(
      {.name = "fp8", .accuracy = 69, .pools = {"gpu"}, .port = service().variants[0].port});
  add_profile("fp8", "gpu", 2);
  EXPECT_EQ(chosen().variant, "full");
  service().accuracy.floor = 69;
  EXPECT_EQ(chosen().variant, "fp8");
}

TEST_F(TokensTest, BulkRequestsUseIdleRoomAndMakeNobodyLate) {
  // Three requests in four are bulk, which is more than there is room for.
  struct Mixer final : Interference, Observer {
    void OnArrival(size_t /*service*/, spillway::Request& request, TimePoint /*now*/) override {
      is_bulk[request.id] = request.bulk = ++arrivals % 4 != 0;
    }
    void OnRequest(const Observer::Request& request) override {
      if (is_bulk[request.id]) {
        (request.spilled ? bulk_spilled : bulk_answered) += request.batch >= 0 ? 1 : 0;
      } else {
        late += request.in_time ? 0 : 1;
        spilled += request.spilled ? 1 : 0;
      }
    }

    std::map<RequestId, bool> is_bulk;
    int arrivals = 0;
    int bulk_answered = 0;
    int bulk_spilled = 0;
    int late = 0;
    int spilled = 0;
  } mixer;
  FixReplicas(2);
  scenario_.traces = {Steps({{5min, 32}})};
  scenario_.lengths = {{0, Chats()}};
  Policies policies;
  policies.push_back(MakeSpillwayPolicy(scenario_, 0));
  Simulation(scenario_, std::move(policies), mixer, mixer).RunUntil(kStart + 5min);
  const int ordinary = mixer.arrivals / 4;
  EXPECT_GT(mixer.bulk_answered, ordinary / 2);
  EXPECT_EQ(mixer.bulk_spilled, 0);
  EXPECT_LE(mixer.late, ordinary / 200);
  EXPECT_LE(mixer.spilled, ordinary / 100);
}

TEST(TokenScenariosTest, AnHourOfRealTrafficCostsLessThanATunedHpa) {
  SHARED_OR_SKIP(service, "scenarios/llm/service.yaml");
  SHARED_OR_SKIP(traces, "data/traces");
  // The HPA's costs are those of an independent model.
  for (const auto& [name, hpa, most] : {std::tuple("conv", 12.67, 0.9), {"code", 55.06, 0.32}}) {
    const std::filesystem::path log = traces / std::format("azure_llm_2023_{}.csv", name);
    const Summary summary = Simulate({.manifests = *ReadManifests({service}),
                                      .traces = {*Trace::Open(log, {.scale = 5})},
                                      .lengths = {{0, *Lengths::OpenSample(log)}}});
    EXPECT_TRUE(summary.keeps_objectives) << name;
    EXPECT_LT(Bill(summary), most * hpa) << name;
  }
}

}  // namespace
}  // namespace spillway::simulator
