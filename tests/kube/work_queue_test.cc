#include "lib/kube/work_queue.h"

#include "tests/kube/support.h"

namespace spillway::kube {
namespace {

constexpr TimePoint kStart{1h};

TEST(AgendaTest, AKeyWaitsOnceForItsEarliestTime) {
  Agenda agenda;
  agenda.Add("a", kStart + 5s);
  agenda.Add("b", kStart + 2s);
  agenda.Add("a", kStart + 1s);
  agenda.Add("a", kStart + 9s);
  EXPECT_EQ(agenda.Take(kStart), std::nullopt);
  EXPECT_EQ(agenda.Take(kStart + 3s), "a");
  EXPECT_EQ(agenda.Take(kStart + 3s), "b");
  agenda.Done("a", Requeue::Never(), kStart + 3s);
  agenda.Done("b", Requeue::After(7s), kStart + 3s);
  EXPECT_EQ(agenda.Take(kStart + 9s), std::nullopt);
  EXPECT_EQ(agenda.Take(kStart + 10s), "b");
}

TEST(AgendaTest, AKeyRestsWhateverMakesItDue) {
  Agenda agenda;
  agenda.Add("a", kStart);
  ASSERT_EQ(agenda.Take(kStart), "a");
  agenda.Add("a", kStart);
  agenda.Done("a", {.delay = 10s, .rest = 3s}, kStart);
  agenda.Add("a", kStart + 1s);
  EXPECT_EQ(agenda.NextDue(), kStart + 3s);
}

TEST(AgendaTest, AKeyAddedWhileTakenWaitsForDone) {
  Agenda agenda;
  agenda.Add("a", kStart);
  ASSERT_EQ(agenda.Take(kStart), "a");
  agenda.Add("a", kStart);
  EXPECT_EQ(agenda.Take(kStart), std::nullopt);
  agenda.Done("a", Requeue::After(1min), kStart);
  EXPECT_EQ(agenda.Take(kStart), "a");
}

TEST(AgendaTest, BacksOffUntilASuccess) {
  Agenda agenda;
  agenda.Add("a", kStart);
  const auto delay_after = [&](Requeue requeue) {
    const TimePoint now = agenda.NextDue();
    EXPECT_EQ(agenda.Take(now), "a");
    agenda.Done("a", requeue, now);
    return (agenda.NextDue() - now).count();
  };
  for (const double expected : {0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30.0, 30.0}) {
    EXPECT_NEAR(delay_after(Requeue::WithBackoff()), expected, 1e-6);
  }
  EXPECT_NEAR(delay_after(Requeue::After(5s)), 5, 1e-6);
  EXPECT_NEAR(delay_after(Requeue::WithBackoff()), 0.1, 1e-6);
}

TEST(WorkQueueTest, AStuckOrThrowingKeyDelaysNoOther) {
  std::atomic<int> stuck = 0;
  std::atomic<int> throws = 0;
  WorkQueue queue;
  queue.Add("stuck");
  queue.Start(3, [&](const std::string& key) {
    if (key == "throws" && ++throws == 1) throw std::runtime_error("once");
    if (key != "stuck") return Requeue::Never();
    EXPECT_EQ(++stuck, 1);
    queue.Add("stuck");
    EXPECT_TRUE(Eventually([&] { return throws == 2; }));
    --stuck;
    return Requeue::Never();
  });
  ASSERT_TRUE(Eventually([&] { return stuck == 1; }));
  queue.Add("throws", 10ms);
  EXPECT_TRUE(Eventually([&] { return throws == 2; }));
  queue.Stop();
  EXPECT_EQ(stuck, 0);
}

}  // namespace
}  // namespace spillway::kube
