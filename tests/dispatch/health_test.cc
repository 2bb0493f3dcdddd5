// How replicas are judged against each other.

#include <gmock/gmock.h>

#include <random>

#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using Sent = Harness::Sent;

auto Ejected(Harness& h) { return h.dispatcher.Report(0, h.now).ejected; }

TEST(HealthTest, AReplicaThatFailsIsEjectedTriedAndTakenBack) {
  for (const Outcome fault : {Outcome::kErrored, Outcome::kFailed, Outcome::kLimited}) {
    SCOPED_TRACE(static_cast<int>(fault));
    Harness h;
    h.Add(Nodes("vm", 20ms), 4);
    bool is_sick = true;
    h.outcome = [&](const Sent& call) {
      return is_sick && call.address == "vm0" ? fault : Outcome::kAnswered;
    };
    h.Load(1min, 25ms);
    EXPECT_LE(h.CallsTo("vm0"), 8);
    EXPECT_EQ(Ejected(h).at("vm0").times, 4);
    // Until a 429 is known to be the replica's own fault, it goes to its caller.
    EXPECT_LE(h.Total().missed, fault == Outcome::kLimited ? 2 : 0);

    is_sick = false;
    h.Load(2min, 25ms);
    EXPECT_THAT(Ejected(h), IsEmpty());
    EXPECT_GT(h.CallsTo("vm0"), 500);
  }
}

TEST(HealthTest, AReplicaThatFailsHalfItsCallsIsEjected) {
  Harness h;
  h.Add(Nodes("vm", 20ms), 3);
  h.outcome = [&](const Sent& call) {
    return call.address == "vm1" && h.CallsTo("vm1") % 2 == 0 ? Outcome::kErrored : Outcome::kAnswered;
  };
  h.Load(1min, 25ms);
  EXPECT_LT(h.CallsTo("vm1"), 25);
}

TEST(HealthTest, ASlowReplicaIsEjectedAndSaysNothingOfTheOthersSpeed) {
  for (const bool is_profiled : {true, false}) {
    Harness h;
    Group group = Nodes("vm", 40ms);
    if (!is_profiled) group.batches.clear();
    h.Add(group, 8);
    h.Add(Function(60ms, 4));
    h.slowdown = [&](const Sent& call) { return (is_profiled ? 1 : 4) * (call.address == "vm3" ? 10 : 1); };
    h.Load(30s, 20ms);
    EXPECT_THAT(Ejected(h), ElementsAre(Key("vm3")));
    EXPECT_LT(h.Total().spilled, 50);
    EXPECT_LE(h.Total().missed, 5);
    EXPECT_NEAR(h.dispatcher.Report(0, h.now).corrections.at("vm").slowdown, is_profiled ? 1 : 4, 0.1);
  }
}

TEST(HealthTest, AHungReplicaGetsNoMoreCallsAndItsOwnAreMoved) {
  Harness h;
  Group group = Nodes("vm", 20ms);
  group.concurrency = 64;
  h.Add(group, 2);
  h.slowdown = [](const Sent& call) { return call.address == "vm0" ? 1e6 : 1; };
  h.Load(30s, 100ms);
  EXPECT_LE(h.CallsTo("vm0"), 6);

  EXPECT_TRUE(h.dispatcher.KeepsWaiting(h.sent[0].id, /*is_alive=*/true, h.now));
  EXPECT_THAT(Ejected(h), IsEmpty());
  EXPECT_FALSE(h.dispatcher.KeepsWaiting(h.sent[0].id, /*is_alive=*/false, h.now));
  EXPECT_THAT(Ejected(h), ElementsAre(Key("vm0")));
}

TEST(HealthTest, NeverEjectsMostOfAGroup) {
  Harness h;
  h.Add(Nodes("vm", 20ms), 5);
  int sick = 0;
  h.outcome = [&](const Sent& call) {
    return call.address.back() - '0' < sick ? Outcome::kErrored : Outcome::kAnswered;
  };
  for (sick = 1; sick <= 5; ++sick) {
    h.Load(4s, 25ms);
    EXPECT_EQ(Ejected(h).size(), std::min(sick, 2));
  }
}

TEST(HealthTest, FaultsOfRequestsEjectNobody) {
  for (const int replicas : {2, 8}) {
    for (const double share : {0.02, 0.25, 0.9}) {
      SCOPED_TRACE(std::format("{} replicas, {} of requests", replicas, share));
      Harness h;
      h.routes.slo.latency = 5s;
      h.Add(Nodes("vm", 2ms), replicas);
      std::mt19937 random(replicas);
      std::vector<int> flaws;  // By request: 1 fails, and 2 is a hundred times dearer.
      h.outcome = [&](const Sent& call) {
        return flaws[call.requests[0]] == 1 ? Outcome::kErrored : Outcome::kAnswered;
      };
      h.slowdown = [&](const Sent& call) { return flaws[call.requests[0]] == 2 ? 200 : 1; };
      for (int i = 0; i < 2000; ++i) {
        flaws.push_back(random() % 100 < 100 * share ? 1 + static_cast<int>(random() % 2) : 0);
        h.Submit();
        h.Run(500ms);
        ASSERT_THAT(Ejected(h), IsEmpty()) << i;
      }
    }
  }
}

TEST(HealthTest, OneCallers429GoesToThatCallerAndRestsNoReplica) {
  Harness h;
  h.Add(Nodes("vm", 20ms), 2);
  h.outcome = [](const Sent& call) {
    return call.requests[0] % 2 == 0 ? Outcome::kLimited : Outcome::kAnswered;
  };
  for (int i = 0; i < 400; ++i) {  // In turn, so that one replica gets all of them.
    h.Submit(1, {.caller = {.exact = static_cast<uint64_t>(1 + (i % 2))}});
    h.Run(25ms);
  }
  EXPECT_EQ(h.CallsTo("vm0"), 200);
  EXPECT_EQ(h.InTimeAt("vm"), 400);
  EXPECT_EQ(h.sent.size(), 400);
}

}  // namespace
}  // namespace spillway
