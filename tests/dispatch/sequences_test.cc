#include <gmock/gmock.h>

#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

using testing::Contains;
using testing::Not;

Request Step(uint64_t sequence, bool is_last = false) {
  return {.repeatable = false, .ends_sequence = is_last, .sequence = sequence};
}

TEST(SequencesTest, EachStaysOnOneReplicaUnderLoadAndNoneSpills) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 3);
  h.Add(Function(60ms, 20));
  std::map<RequestId, uint64_t> sequences;
  for (uint64_t i = 0; i < 200; ++i) {
    sequences[h.Submit(1, Step(1 + (i % 20)))] = 1 + (i % 20);
    h.Submit(3);
    if (i == 50) h.routes.replicas["vm"].emplace_back("vm3");
    h.Route();
    h.Run(50ms);
  }
  h.Run(10s);
  std::map<uint64_t, std::set<std::string>> homes;
  for (const Harness::Sent& call : h.sent) {
    if (!call.requests.empty() && sequences.contains(call.requests[0]))
      homes[sequences[call.requests[0]]].insert(call.address);
  }
  EXPECT_THAT(homes, testing::AllOf(testing::SizeIs(20),
                                    testing::Each(testing::Pair(
                                        testing::_, testing::ElementsAre(testing::StartsWith("vm"))))));
  EXPECT_EQ(h.ended.size(), 800);
}

TEST(SequencesTest, OneEndsOnItsReplicaThoughThatIsStoppingAndItsGroupHasLeftThePlan) {
  Harness h;
  h.Add(Nodes("old", 10ms), 1);
  h.Submit(1, Step(7));
  h.Run(1s);
  h.routes.plan.groups.clear();
  h.routes.replicas.clear();
  h.routes.stopping = {"old0"};
  h.Add(Nodes("new", 10ms), 1);
  h.Run(5s);
  EXPECT_THAT(h.dispatcher.ReplicasInUse(), Contains("old0"));

  h.Submit(1, Step(8));
  h.Submit(1, Step(7, /*is_last=*/true));
  h.Run(1s);
  EXPECT_EQ(h.ended.at(1).backend, "new");
  EXPECT_EQ(h.ended.at(2).backend, "old");
  EXPECT_THAT(h.dispatcher.ReplicasInUse(), Not(Contains("old0")));
}

TEST(SequencesTest, AGatewayThatTakesOverFindsThem) {
  Harness first;
  Harness second;
  for (Harness* h : {&first, &second}) h->Add(Nodes("vm", 10ms), 5);
  second.Submit(3);
  second.Run(1s);
  for (uint64_t sequence = 1; sequence <= 20; ++sequence) {
    for (Harness* h : {&first, &second}) {
      h->Submit(1, Step(sequence));
      h->Run(1s);
    }
    EXPECT_EQ(first.sent.back().address, second.sent.back().address);
  }
}

TEST(SequencesTest, OneThatFindsNoReplicaAsksForOneAndWaits) {
  Harness h;
  h.Add(Function(60ms, 2));
  h.Submit(1, Step(1));
  h.Run(5s);
  EXPECT_TRUE(h.dispatcher.Report(0, h.now).needs_replica);
  h.Add(Nodes("vm", 10ms), 1);
  h.Run(1s);
  EXPECT_EQ(h.ended.at(0).backend, "vm");
}

}  // namespace
}  // namespace spillway
