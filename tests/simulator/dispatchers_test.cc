#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

// A request takes so much of a dispatcher's core here that a few hundred a second need several.
class DispatchersTest : public testing::Test, protected Fixture {
 protected:
  Summary Run(Seconds gateway_cpu) {
    recorder_ = {};
    const Trace trace = Steps({{10min, 300}, {15min, 1500}, {15min, 100}, {10min, 1200}, {20min, 50}});
    return Simulate({.manifests = *this, .traces = {trace}, .hardships = {.gateway_cpu = gateway_cpu}},
                    {.observers = {&recorder_}});
  }
  [[nodiscard]] int DispatchersAt(Seconds time) const {
    return std::ranges::find_if(recorder_.plans.rbegin(), recorder_.plans.rend(),
                                [&](const auto& entry) { return entry.first <= kStart + time; })
        ->second.dispatchers;
  }

  Recorder recorder_;
};

TEST_F(DispatchersTest, TheyComeAndGoWithTheLoadAndCostLittleMoreThanOneQueue) {
  const Summary ideal = Run(0s);
  EXPECT_EQ(DispatchersAt(20min), 1);
  const Summary divided = Run(3ms);
  EXPECT_GE(DispatchersAt(20min), 9);
  EXPECT_LE(DispatchersAt(20min), 11);
  EXPECT_EQ(DispatchersAt(69min), 1);
  EXPECT_TRUE(divided.keeps_objectives);
  EXPECT_LT(Bill(divided), 1.03 * Bill(ideal));
}

TEST_F(DispatchersTest, TheyKeepOneCostLimitTogether) {
  service().limits.max_cost_per_hour = 2;
  Run(3ms);
  const double dearest = std::ranges::max(recorder_.Runs(60), {}, &Recorder::Minute::cost).cost;
  EXPECT_LE(dearest, 2);
  EXPECT_GT(dearest, 1.6);
}

}  // namespace
}  // namespace spillway::simulator
