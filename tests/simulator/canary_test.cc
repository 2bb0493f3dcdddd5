// New revisions, with the shipped planner and dispatcher.

#include "tests/simulator/seeded/dice.h"
#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

using testing::HasSubstr;

// One service at a steady rate, whose revisions "1", "2" and so on behave as a test says.
class Rollout final : Observer, Interference {
 public:
  struct Behaviour {
    double failing = 0;
    double slowdown = 1;
    Outcome failure = Outcome::kErrored;
  };

  explicit Rollout(uint64_t seed = 1) : dice(seed), scenario_{.seed = seed} {
    fixture.RemoveEndpoint();
    fixture.service().variants.resize(1);
    fixture.service().variants[0].revision = "1";
  }

  void Start(const Trace& trace) {
    scenario_.manifests = fixture;
    scenario_.traces = {trace};
    Policies policies;
    policies.push_back(std::make_unique<Operator>(*this));
    simulation_.emplace(scenario_, std::move(policies), static_cast<Observer&>(*this),
                        static_cast<Interference&>(*this));
    Run(3min);
    missed = 0;
  }
  void Start(double rate) { Start(Steps({{2h, rate}})); }
  void Run(Seconds time) { simulation_->RunUntil(now_ += time); }
  // Returns how long that took, which is an hour if it never came about.
  Seconds RunUntil(const std::function<bool()>& holds) {
    const TimePoint start = now_;
    while (!holds() && now_ < start + 1h) Run(1s);
    return now_ - start;
  }

  InferenceService& spec() { return scenario_.manifests.services[0]; }
  void Deploy(const std::string& revision) {
    spec().variants[0].revision = revision;
    is_edited_ = true;
    simulation_->Refresh();
  }
  void RestartOperator() { must_restart_ = true; }

  [[nodiscard]] int ReplicasOf(const std::string& revision) const {
    int replicas = 0;
    for (const Group& group : plan.groups) replicas += group.revision == revision ? group.replicas : 0;
    return replicas;
  }
  [[nodiscard]] bool IsRolledBack() const { return plan.canary && plan.canary->is_rolled_back(); }
  [[nodiscard]] bool IsPaused() const { return plan.canary && plan.canary->state == Canary::State::kPaused; }
  // Runs until the revision "1" has gone, or its successor has.
  Seconds Finish() {
    return RunUntil([&] { return IsRolledBack() || (!plan.canary && ReplicasOf("1") == 0); });
  }

  Fixture fixture;
  Dice dice;
  std::map<std::string, Behaviour> behaviours;
  double malformed = 0;  // The share of requests that every revision refuses.
  bool repeatable = true;
  bool operator_is_away = false;
  std::string approved;

  Plan plan;
  int missed = 0;                      // Requests that failed or were late.
  std::map<std::string, int> calls;    // By revision.
  std::map<std::string, int> spilled;  // By revision.

 private:
  class Operator final : public Policy {
   public:
    explicit Operator(Rollout& owner) : owner_(owner) {}

    Plan Start(double rate, Market& market, TimePoint now) override {
      owner_.plan = MakeSpillwayPolicy(owner_.scenario_, 0)->Start(rate, market, now);
      return owner_.plan;
    }
    Plan Decide(const Observation& seen, Market& market, TimePoint now) override {
      if (owner_.operator_is_away) return owner_.plan;
      const Manifests& manifests = owner_.scenario_.manifests;
      const bool restarts = std::exchange(owner_.must_restart_, false);
      if (restarts) planner_.emplace(*ParsePlan(ToJson(owner_.plan)));
      if (std::exchange(owner_.is_edited_, false) || restarts)
        planner_->Configure(owner_.spec(), manifests.pools, manifests.profiles);
      Observation observation = seen;
      observation.approved = owner_.approved;
      return owner_.plan = planner_->Decide(observation, market, now).plan;
    }
    [[nodiscard]] std::optional<int64_t> since() const override {
      return owner_.must_restart_ ? 0 : planner_->since();
    }
    [[nodiscard]] Seconds interval() const override { return 5s; }

   private:
    Rollout& owner_;
    std::optional<ServicePlanner> planner_;
  };

  void OnArrival(size_t /*service*/, spillway::Request& request, TimePoint /*now*/) override {
    request.repeatable = repeatable;
    if (!repeatable) request.merge_key = 0;
    is_malformed_[request.id] = dice.Chance(malformed);
  }
  void OnCall(size_t /*service*/, const Call& call, Fate& fate, TimePoint /*now*/) override {
    if (call.members.empty()) return;
    const Behaviour& behaviour = behaviours[call.backend->revision];
    ++calls[call.backend->revision];
    spilled[call.backend->revision] += call.endpoint != nullptr ? 1 : 0;
    // A replica's first call is slow.
    fate.running *=
        behaviour.slowdown * (used_.emplace(call.address).second && now_ > kStart + 3min ? 10 : 1);
    if (dice.Chance(behaviour.failing)) fate.outcome = behaviour.failure;
    for (const Ticket& member : call.members) {
      if (is_malformed_[member.id]) fate.outcome = Outcome::kRejected;
    }
  }
  void OnEnding(size_t /*service*/, CallId /*call*/, Outcome& outcome, TimePoint /*now*/) override {
    last_ = outcome;
  }
  void OnRequest(const Observer::Request& request) override {
    missed += request.in_time && last_ == Outcome::kAnswered ? 0 : 1;
  }

  Scenario scenario_;
  TimePoint now_ = kStart;
  bool is_edited_ = false;
  bool must_restart_ = true;
  std::map<RequestId, bool> is_malformed_;
  std::set<std::string> used_;
  Outcome last_ = Outcome::kAnswered;
  std::optional<Simulation> simulation_;
};

TEST(CanaryTest, ABadRevisionCostsFewRequestsAndGivesItsReplicasBack) {
  const struct {
    std::string_view says;
    Rollout::Behaviour behaviour;
    bool repeatable = true;
    Seconds call = 40ms;
  } cases[] = {
      {"it failed", {.failing = 0.5}},
      {"it failed", {.failing = 0.5}, false},
      {"it failed", {.failing = 1, .failure = Outcome::kRejected}, false},
      {"times as slow", {.slowdown = 3}},
      {"took longer than the objective", {.slowdown = 3}, true, 110ms},
  };
  for (const auto& each : cases) {
    int most_missed = 0;
    for (uint64_t seed = 1; seed <= 20; ++seed) {
      SCOPED_TRACE(std::format("{}, seed {}", each.says, seed));
      Rollout rollout(seed);
      rollout.fixture.heavy_shapes() = {ShapeOf(2, 1, {{1, each.call}})};
      rollout.fixture.service().limits.min_replicas = static_cast<int>(std::ceil(40 * each.call.count()));
      rollout.behaviours["2"] = each.behaviour;
      rollout.repeatable = each.repeatable;
      rollout.Start(20);
      rollout.Deploy("2");
      rollout.Finish();
      ASSERT_TRUE(rollout.IsRolledBack());
      EXPECT_THAT(rollout.plan.canary.value().verdict, HasSubstr(each.says));
      rollout.Run(10s);
      EXPECT_EQ(rollout.ReplicasOf("2"), 0);
      most_missed = std::max(most_missed, rollout.missed);
    }
    EXPECT_LE(most_missed, 25) << each.says;
    std::cout << each.says << ": at most " << most_missed << " requests failed or were late\n";
  }
}

TEST(CanaryTest, NoneOfTwoHundredHealthyRolloutsIsRolledBack) {
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    Rollout rollout(seed);
    Dice& dice = rollout.dice;
    const Seconds call = 1ms * dice.OneOf({3, 20, 60});
    Shape shape = ShapeOf(2, dice.Count(1, 2), {{1, call}, {4, 2 * call}});
    for (BatchLatency& batch : shape.batches) batch.p99 = batch.p50 * dice.OneOf({1.0, 1.5, 3.0});
    shape.answers_checked = true;
    if (dice.Chance(0.5)) shape.batches.pop_back();
    rollout.fixture.heavy_shapes() = {shape};
    // Profiles that say which revision they describe are outdated by the next, which then merges nothing.
    if (dice.Chance(0.5)) rollout.fixture.profiles[0].revision = "1";
    rollout.behaviours["1"] = rollout.behaviours["2"] = {.failing = dice.OneOf({0.0, 0.005, 0.05})};
    rollout.behaviours["2"].slowdown = dice.Between(0.8, 1.2);
    rollout.malformed = dice.OneOf({0.0, 0.02, 0.2});
    rollout.repeatable = dice.Chance(0.7);
    const double rate = dice.OneOf({1, 5, 20, 100});
    rollout.Start(Steps({{5min, rate}, {1min, rate * dice.OneOf({1, 3})}, {2h, rate}}));
    rollout.Deploy("2");
    EXPECT_LT(rollout.Finish(), 15min) << seed;
    EXPECT_FALSE(rollout.IsRolledBack()) << seed << ": " << rollout.plan.canary.value_or(Canary()).verdict;
  }
}

TEST(CanaryTest, AHealthyRolloutIsAMinuteLongerUnderTrafficAndNoLongerWithout) {
  const auto time_of = [](double rate, bool is_tried) {
    Rollout rollout;
    rollout.fixture.service().limits.min_replicas = 4;
    if (!is_tried) rollout.fixture.service().canary.steps.clear();
    rollout.Start(rate);
    rollout.Deploy("2");
    return rollout.Finish();
  };
  EXPECT_NEAR((time_of(20, true) - time_of(20, false)).count(), 60, 10);
  EXPECT_EQ(time_of(0, true), time_of(0, false));
}

TEST(CanaryTest, TheGatewayStopsABadRevisionWhileTheOperatorIsAway) {
  Rollout rollout;
  rollout.behaviours["2"].failing = 0.5;
  rollout.Start(20);
  rollout.Deploy("2");
  rollout.RunUntil([&] { return rollout.calls["2"] > 0; });
  rollout.operator_is_away = true;
  rollout.Run(10min);
  EXPECT_LE(rollout.calls["2"], 30);

  rollout.RestartOperator();
  rollout.operator_is_away = false;
  rollout.Run(10s);
  EXPECT_TRUE(rollout.IsRolledBack());
}

TEST(CanaryTest, ARolledBackServiceFollowsItsTrafficThroughARestartUntilTheSpecIsReverted) {
  Rollout rollout;
  rollout.behaviours["2"].slowdown = 5;
  rollout.Start(Steps({{10min, 20}, {20min, 120}, {90min, 10}}));
  rollout.Deploy("2");
  rollout.Finish();
  rollout.RestartOperator();
  const int tried = rollout.calls["2"];
  EXPECT_LT(rollout.RunUntil([&] { return rollout.ReplicasOf("1") >= 6; }), 10min);
  EXPECT_LT(rollout.RunUntil([&] { return rollout.ReplicasOf("1") <= 2; }), 1h);
  EXPECT_TRUE(rollout.IsRolledBack());
  EXPECT_EQ(rollout.calls["2"], tried);

  const std::string group = rollout.plan.groups.at(0).name;
  rollout.Deploy("1");
  rollout.Run(10s);
  EXPECT_EQ(rollout.plan.canary, std::nullopt);
  ASSERT_EQ(rollout.plan.groups.size(), 1);
  EXPECT_EQ(rollout.plan.groups[0].name, group);
}

TEST(CanaryTest, AFailedRevisionIsTriedAgainOnlyIfAPersonAsksOrItIsMended) {
  Rollout rollout;
  rollout.behaviours["2"].failing = 1;
  rollout.Start(20);
  rollout.Deploy("2");
  rollout.Finish();
  const int tried = rollout.calls["2"];
  rollout.approved = rollout.plan.canary.value().Approval();
  rollout.Run(10s);
  rollout.Finish();
  EXPECT_TRUE(rollout.IsRolledBack());
  EXPECT_GT(rollout.calls["2"], tried);

  rollout.Deploy("3");
  rollout.Run(10s);
  rollout.Finish();
  EXPECT_EQ(rollout.ReplicasOf("1"), 0);
  EXPECT_GT(rollout.ReplicasOf("3"), 0);
}

TEST(CanaryTest, APausedStepKeepsItsWeightAndOnlyItsShareOfReplicasUntilItIsApproved) {
  Rollout rollout;
  rollout.fixture.service().canary = {
      .steps = {{.weight = 20, .pause = Seconds(kUnlimited)}, {.weight = 60, .pause = Seconds(kUnlimited)}},
      .has_own_steps = true};
  rollout.Start(200);
  rollout.Deploy("2");
  for (const double weight : {0.2, 0.6}) {
    rollout.RunUntil([&] { return rollout.IsPaused(); });
    rollout.Run(3min);
    rollout.RestartOperator();
    rollout.calls.clear();
    rollout.Run(5min);
    ASSERT_TRUE(rollout.IsPaused());
    EXPECT_NEAR(rollout.calls["2"], weight * 200 * 300, 0.03 * 200 * 300);
    EXPECT_LE(rollout.ReplicasOf("2"), std::ceil(weight * (rollout.ReplicasOf("1") + 1)));
    rollout.approved = rollout.plan.canary.value().Approval();
    rollout.Run(6s);
  }
  rollout.Finish();
  EXPECT_EQ(rollout.ReplicasOf("1"), 0);
}

TEST(CanaryTest, OnAFullPoolOnlyOneOldReplicaMakesWayForABadRevisionAndComesBack) {
  for (const int replicas : {1, 4}) {
    for (const double failing : {0.5, 0.0}) {
      SCOPED_TRACE(std::format("{} replicas, failing {}", replicas, failing));
      Rollout rollout;
      InferenceService& service = rollout.fixture.service();
      rollout.fixture.nodes().max = service.limits.min_replicas = replicas;
      service.max_unavailable = 1;
      rollout.behaviours["2"].failing = failing;
      rollout.Start(5 * replicas);
      rollout.Deploy("2");
      int fewest = replicas;
      rollout.RunUntil([&] {
        if (rollout.plan.canary) fewest = std::min(fewest, rollout.ReplicasOf("1"));
        return rollout.IsRolledBack() || (!rollout.plan.canary && rollout.ReplicasOf("1") == 0);
      });
      rollout.Run(5min);
      EXPECT_EQ(rollout.ReplicasOf(failing > 0 ? "1" : "2"), replicas);
      EXPECT_EQ(rollout.ReplicasOf(failing > 0 ? "2" : "1"), 0);
      EXPECT_GE(fewest, failing > 0 ? replicas - 1 : replicas / 2);
    }
  }
}

TEST(CanaryTest, SpillGoesOnlyToAnEndpointOfTheRevisionThatWasDrawn) {
  Rollout rollout;
  rollout.fixture = Fixture();
  InferenceService& service = rollout.fixture.service();
  service.variants.resize(1);
  service.variants[0].revision = service.variants[0].endpoints[0].revision = "1";
  service.limits.min_replicas = service.limits.max_replicas = 1;
  service.canary = {.steps = {{.weight = 10, .pause = Seconds(kUnlimited)}}, .has_own_steps = true};
  rollout.fixture.profiles.push_back(rollout.fixture.profiles[2]);
  rollout.fixture.profiles.back().shapes[0].endpoint = "next";
  rollout.Start(400);

  Endpoint next = rollout.spec().variants[0].endpoints[0];
  std::tie(next.name, next.url, next.revision) = std::tuple("next", "https://next.example", "2");
  rollout.spec().variants[0].endpoints.push_back(next);
  rollout.Deploy("2");
  rollout.RunUntil([&] { return rollout.IsPaused(); });
  rollout.spilled.clear();
  rollout.missed = 0;
  rollout.Run(1min);
  EXPECT_GT(rollout.spilled["1"], 0.7 * 400 * 60);
  EXPECT_GT(rollout.spilled["2"], 0);
  EXPECT_LT(rollout.spilled["2"], 0.1 * 400 * 60);
  EXPECT_LT(rollout.missed, 0.01 * 400 * 60);
}

}  // namespace
}  // namespace spillway::simulator
