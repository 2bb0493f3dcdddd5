// What counts as demand, and as a miss.

#include <gtest/gtest.h>

#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

using Sent = Harness::Sent;

TEST(MeterTest, AClientThatLeavesIsAMissOnlyIfItsRequestWasLateOrCouldOnlyHaveBeen) {
  Harness h;
  h.Add(Nodes("vm", 100ms), 1);
  h.slowdown = [](const Sent&) { return 100; };
  h.Submit(4);
  EXPECT_FALSE(h.dispatcher.Cancel(1, h.now));
  EXPECT_TRUE(h.dispatcher.Cancel(3, h.now));
  h.Run(300ms);
  EXPECT_TRUE(h.dispatcher.Cancel(0, h.now));
  h.Run(1s);
  EXPECT_EQ(h.Total().missed, 2);
}

TEST(MeterTest, AnOutsizeRequestCountsOnlyForTheWorkThatItTook) {
  const struct {
    Outcome outcome;
    Seconds takes;
    double rows;
  } cases[] = {{Outcome::kRejected, 300ms, 0},
               {Outcome::kErrored, 300ms, 1},
               {Outcome::kAnswered, 500ms, 10},
               {Outcome::kAnswered, 500s, 5000}};
  for (const auto& c : cases) {
    Harness h;
    h.Add(Nodes("vm", 100ms), 1);
    h.outcome = [&](const Sent&) { return c.outcome; };
    h.slowdown = [&](const Sent&) { return c.takes / 500s; };
    h.Submit(1, {.rows = 5000});
    h.Run(20min);
    EXPECT_NEAR(h.Total().rows, c.rows, 0.2 * c.rows);
    const Statistics statistics = h.dispatcher.Report(0, h.now);
    for (const Traffic& second : statistics.seconds) ASSERT_LE(second.rows, 11);  // A slot does ten.
  }
}

TEST(MeterTest, AFloodThatServersRefuseIsNoDemand) {
  Harness h;
  h.Add(Nodes("vm", 1ms), 1);
  h.outcome = [](const Sent& call) {
    return call.requests[0] % 10 == 0 ? Outcome::kAnswered : Outcome::kRejected;
  };
  h.Load(10s, 10ms);
  h.Run(2s);
  EXPECT_NEAR(h.Total().rows, 100, 2);
  EXPECT_NEAR(h.Total().rejected, 900, 2);
}

}  // namespace
}  // namespace spillway
