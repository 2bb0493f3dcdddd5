#include "lib/engine/scheduler.h"

#include <gmock/gmock.h>

#include <map>

namespace spillway {
namespace {

using testing::ElementsAre;
using testing::Pair;

// An iteration takes 10 ms, and 1 ms for each token in it.
constexpr Engine kEngine{.cache_tokens = 1000, .max_tokens = 100, .base_ms = 10, .token_ms = 1};

std::shared_ptr<const Prefix> Blocks(std::vector<uint64_t> blocks) {
  return std::make_shared<const Prefix>(Prefix{.blocks = std::move(blocks), .block_tokens = 50});
}

// By job: the milliseconds at which its first and last tokens came, and the tokens that were cached.
struct Timeline {
  std::map<uint64_t, int64_t> first;
  std::map<uint64_t, int64_t> last;
  std::map<uint64_t, int> cached;
};

Timeline Drain(Scheduler& scheduler) {
  Timeline timeline;
  std::vector<Scheduler::Event> events;
  for (Seconds now{}; !scheduler.idle();) {
    now += scheduler.Step(events);
    for (const Scheduler::Event& event : events) {
      if (event.is_first) timeline.first[event.id] = std::lround(now / 1ms);
      if (!event.is_last) continue;
      timeline.last[event.id] = std::lround(now / 1ms);
      timeline.cached[event.id] = event.cached;
    }
  }
  return timeline;
}

TEST(SchedulerTest, ALongPromptIsReadInPartsBesideThoseThatDecode) {
  Scheduler scheduler(kEngine, 8);
  scheduler.Add(1, {.input = 100, .output = 4});
  scheduler.Add(2, {.input = 150, .output = 1});
  const Timeline timeline = Drain(scheduler);
  // The iterations have 100, 1 + 99, 1 + 51 and 1 tokens.
  EXPECT_THAT(timeline.first, ElementsAre(Pair(1, 110), Pair(2, 282)));
  EXPECT_THAT(timeline.last, ElementsAre(Pair(1, 293), Pair(2, 282)));
}

TEST(SchedulerTest, AJobWaitsForASlotAndGetsThatOfOneCancelled) {
  Scheduler scheduler(kEngine, 1);
  scheduler.Add(1, {.input = 10, .output = 500});
  scheduler.Add(2, {.input = 10, .output = 1});
  std::vector<Scheduler::Event> events;
  for (int i = 0; i < 5; ++i) scheduler.Step(events);
  EXPECT_EQ(scheduler.Written(1), 5);
  EXPECT_EQ(scheduler.waiting(), 1);
  scheduler.Cancel(1);
  EXPECT_THAT(Drain(scheduler).last, ElementsAre(Pair(2, 20)));
}

TEST(SchedulerTest, AFullCachePreemptsTheNewestJobWhichStillEnds) {
  const auto times = [](int cache_tokens) {
    Engine engine = kEngine;
    engine.cache_tokens = cache_tokens;
    Scheduler scheduler(engine, 8);
    scheduler.Add(1, {.input = 300, .output = 400});
    scheduler.Add(2, {.input = 300, .output = 400});
    return Drain(scheduler);
  };
  const Timeline roomy = times(2000);
  const Timeline full = times(1000);
  EXPECT_EQ(full.first, roomy.first);
  EXPECT_LT(full.last.at(1), roomy.last.at(1));
  EXPECT_GT(full.last.at(2), roomy.last.at(2) + 2000);
}

TEST(SchedulerTest, ASharedPrefixIsReadOnceUntilItsRoomIsNeeded) {
  Scheduler scheduler(kEngine, 8);
  const auto cached = [&](const Job& job) {
    scheduler.Add(1, job);
    return Drain(scheduler).cached.at(1);
  };
  EXPECT_EQ(cached({.input = 160, .prefix = Blocks({1, 2, 3})}), 0);
  EXPECT_EQ(cached({.input = 160, .prefix = Blocks({1, 2, 4})}), 100);
  EXPECT_EQ(cached({.input = 990}), 0);
  EXPECT_EQ(cached({.input = 160, .prefix = Blocks({1, 2, 3})}), 0);
}

TEST(PrefixCacheTest, HeldBlocksCountOnceAndTheEndOfAnIdlePrefixGoesFirst) {
  PrefixCache cache;
  cache.Hold(*Blocks({1, 2, 3}));
  cache.Hold(*Blocks({1, 4}));
  EXPECT_EQ(cache.held(), 200);
  cache.Release(*Blocks({1, 2, 3}));
  cache.Trim(50);
  const PrefixCache::Hit hit = cache.Find(*Blocks({1, 2, 3}));
  EXPECT_EQ(hit.cached, 100);
  EXPECT_EQ(hit.held, 50);
}

}  // namespace
}  // namespace spillway
