#include "controllers/pool/linger_gauge.h"

#include <gtest/gtest.h>

namespace spillway {
namespace {

TEST(LingerGaugeTest, MeasuresFromWhenANodeWasLastEmptiedUntilItHasGone) {
  const struct {
    Seconds declared;
    Seconds stays;
    std::optional<Seconds> measured;
  } cases[] = {
      {0s, 10min, 10min}, {10min, 10min, std::nullopt}, {0s, 10s, std::nullopt}, {0s, 5h, std::nullopt}};
  const PoolState empty{.nodes = {{.name = "n"}}};
  const PoolState used{.nodes = {{.name = "n"}}, .pods = {{.node = "n"}}};
  for (const auto& c : cases) {
    const NodePool pool{.linger = c.declared};
    LingerGauge gauge;
    TimePoint now;
    for (const PoolState& state : {empty, used, empty})
      EXPECT_EQ(gauge.Watch(pool, state, now += 5min), std::nullopt);
    EXPECT_EQ(gauge.Watch(pool, {}, now + c.stays), c.measured);
  }
}

}  // namespace
}  // namespace spillway
