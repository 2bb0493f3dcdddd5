// What is sent again, and what a slow call is left to do.

#include <gmock/gmock.h>

#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

using Sent = Harness::Sent;

TEST(RetriesTest, WhatMayHaveRunIsSentAgainOnlyIfThatIsSafe) {
  const struct {
    Outcome outcome;
    bool repeatable;
    int calls;
  } cases[] = {{Outcome::kFailed, false, 1}, {Outcome::kErrored, false, 1}, {Outcome::kUnreached, false, 2},
               {Outcome::kFailed, true, 2},  {Outcome::kErrored, true, 2},  {Outcome::kRejected, true, 1},
               {Outcome::kLimited, true, 1}};
  for (const auto& c : cases) {
    Harness h;
    h.Add(Nodes("vm", 20ms), 3);
    h.outcome = [&](const Sent& call) { return &call == h.sent.data() ? c.outcome : Outcome::kAnswered; };
    h.Submit(1, {.repeatable = c.repeatable});
    h.Run(1s);
    EXPECT_EQ(h.CallsWith(0), c.calls) << static_cast<int>(c.outcome) << c.repeatable;
    EXPECT_EQ(h.CallsTo("vm0"), 1);
  }
}

TEST(RetriesTest, ARequestThatCrashesServersTakesTwoAndNoOtherRequestWithIt) {
  Harness h;
  Group group = Nodes("vm", 20ms);
  group.concurrency = 2;
  group.batch_size = 4;
  h.Add(group, 4);
  constexpr RequestId kPoison = 9;
  std::map<std::string, TimePoint> crashed;
  h.slowdown = [&](const Sent& call) {
    if (std::ranges::count(call.requests, kPoison) > 0) crashed.emplace(call.address, h.now);
    return 1;
  };
  h.outcome = [&](const Sent& call) {
    const auto crash = crashed.find(call.address);
    if (crash == crashed.end()) return Outcome::kAnswered;
    return call.at <= crash->second ? Outcome::kFailed : Outcome::kUnreached;
  };
  h.Submit(16);
  h.Run(5s);
  EXPECT_EQ(crashed.size(), 2);
  EXPECT_EQ(h.ended.size(), 16);
  EXPECT_EQ(h.Total().errors, 1);
}

TEST(RetriesTest, RetriesAddAFifthToTheLoadOnBackEndsThatAllFail) {
  Harness h;
  h.Add(Nodes("vm", 1ms), 4);
  h.outcome = [](const Sent&) { return Outcome::kErrored; };
  h.Load(100s, 10ms);
  EXPECT_THAT(static_cast<double>(h.sent.size()) / static_cast<double>(h.ended.size()),
              testing::DoubleNear(1.22, 0.03));
}

TEST(RetriesTest, ASlowCallIsLeftToFinishWhileItsClientWaits) {
  for (const bool on_nodes : {true, false}) {
    Harness h;
    on_nodes ? h.Add(Nodes("vm", 20ms), 2) : h.Add(Function(20ms, 2));
    h.slowdown = [](const Sent&) { return 1e5; };
    h.Submit(1, {.merge_key = 0});
    h.Run(2min);
    EXPECT_TRUE(h.dispatcher.KeepsWaiting(h.sent[0].id, /*is_alive=*/false, h.now));
    h.dispatcher.Cancel(0, h.now);
    EXPECT_FALSE(h.dispatcher.KeepsWaiting(h.sent[0].id, /*is_alive=*/false, h.now));
  }
}

TEST(RetriesTest, ALambdaCallIsFollowedToItsEndSinceItIsBilledToIt) {
  Harness h;
  PlannedEndpoint function = Function(20ms, 2);
  function.provider = "AwsLambda";
  h.Add(function);
  h.slowdown = [](const Sent&) { return 1e5; };
  h.Submit(1, {.merge_key = 0});
  h.dispatcher.Cancel(0, h.now);
  h.Run(2min);
  EXPECT_TRUE(h.dispatcher.KeepsWaiting(h.sent[0].id, /*is_alive=*/false, h.now));
}

}  // namespace
}  // namespace spillway
