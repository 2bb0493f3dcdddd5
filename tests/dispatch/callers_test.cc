#include "gateway/dispatch/callers.h"

#include <gmock/gmock.h>

#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

constexpr Caller kAnonymous{.exact = 1, .kind = 10, .anonymous = true};
constexpr Caller kAda{.exact = 2, .kind = 20, .has_credentials = true};
constexpr Caller kEve{.exact = 3, .kind = 20, .has_credentials = true};

class CallersTest : public testing::Test {
 protected:
  CallersTest() { Advance(); }

  void Advance(Seconds time = 0s) { callers_.Advance(now_ += time); }
  void SetReplica(bool is_ready) {
    routes_.replicas["vm"].resize(is_ready ? 1 : 0);
    Advance();
  }

  TimePoint now_{1000h};
  Routes routes_{.plan = {.revision = "r1", .open = OpenKinds(), .groups = {Nodes("vm", 1s)}},
                 .replicas = {{"vm", {"vm0"}}},
                 .asks_replicas = true};
  Callers callers_{routes_};
};

TEST_F(CallersTest, VouchesForACallerForAMinuteAfterAReplicaAcceptedIt) {
  EXPECT_FALSE(callers_.Vouches(kAda));
  callers_.NoteVerdict(kAda, "vm", true);
  callers_.NoteVerdict(kEve, "vm", false);
  EXPECT_TRUE(callers_.Vouches(kAda));
  EXPECT_FALSE(callers_.Vouches(kEve));
  EXPECT_FALSE(callers_.Vouches(kAnonymous));
  Advance(2min);
  EXPECT_FALSE(callers_.Vouches(kAda));
  Advance(2h);
  EXPECT_TRUE(callers_.NeedsReplica());
}

TEST_F(CallersTest, ARevokedKeyStopsSpillingAtItsFirstRefusal) {
  callers_.NoteVerdict(kAda, "vm", true);
  callers_.NoteVerdict(kAda, "vm", false);
  EXPECT_FALSE(callers_.Vouches(kAda));
}

TEST_F(CallersTest, AnOpenKindOpensNoOtherAndClosesAtARefusalThoughThePlanHasIt) {
  callers_.NoteVerdict(kAnonymous, "vm", true);
  EXPECT_TRUE(callers_.Vouches(kAnonymous));
  EXPECT_FALSE(callers_.Vouches(kEve));
  routes_.plan.open = {.revision = "r1", .kinds = callers_.Report().opened};

  // The key is in the body, so right and wrong callers look alike.
  callers_.NoteVerdict(kAnonymous, "vm", false);
  callers_.NoteVerdict(kAnonymous, "vm", true);
  EXPECT_FALSE(callers_.Vouches(kAnonymous));
  EXPECT_THAT(callers_.Report().closed, testing::ElementsAre(kAnonymous.kind));
}

TEST_F(CallersTest, AGatewayThatRanBeforeItHadAPlanTakesTheOpenKindsFromIt) {
  Routes routes;
  Callers restarted(routes);
  restarted.Advance(now_);
  routes.plan = {.revision = "r1", .open = OpenKinds{.revision = "r1", .kinds = {kAda.kind}}};
  restarted.Advance(now_);
  EXPECT_TRUE(restarted.Vouches(kAda));
}

TEST_F(CallersTest, ANewRevisionIsAskedAfreshOnceItHasAReplica) {
  routes_.plan.open = {.revision = "r1", .kinds = {kAda.kind}};
  SetReplica(false);
  EXPECT_FALSE(callers_.NeedsReplica());
  routes_.plan.revision = "r2";
  Advance();
  EXPECT_TRUE(callers_.Vouches(kEve));
  EXPECT_TRUE(callers_.NeedsReplica());
  SetReplica(true);
  EXPECT_FALSE(callers_.Vouches(kEve));
}

TEST_F(CallersTest, WithNoReplicaOnlyAPlanOfTheFirstReleaseLetsUnknownCallersSpill) {
  SetReplica(false);
  EXPECT_FALSE(callers_.Vouches(kAnonymous));
  routes_.plan.open.reset();
  EXPECT_TRUE(callers_.Vouches(kAnonymous));
  EXPECT_TRUE(callers_.Vouches(kAda));
  SetReplica(true);
  EXPECT_FALSE(callers_.Vouches(kAda));
  EXPECT_FALSE(callers_.Vouches(kAnonymous));
}

TEST(BoundRequestTest, ANewCallerGetsAReplicaWhileOthersKeepItFull) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 1);
  h.Add(Function(60ms, 20));
  h.Load(2s, 10ms);
  const RequestId stranger = h.Submit(1, {.caller = kEve});
  h.Load(1s, 10ms);
  EXPECT_EQ(h.ended.at(stranger).backend, "vm");
  EXPECT_LE(h.ended.at(stranger).latency, 300ms);
}

}  // namespace
}  // namespace spillway
