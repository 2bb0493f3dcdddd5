#include "lib/api/traffic_history.h"

#include <gmock/gmock.h>

#include <random>

#include "lib/api/burst_gauge.h"

namespace spillway {
namespace {

constexpr Objective kSlo{.latency = 300ms};

// A minute in which requests arrive at `times`, as a gateway would count it.
Minute MinuteWith(std::vector<double> times, const Objective& slo = kSlo) {
  std::ranges::sort(times);
  std::vector<Traffic> seconds(60);
  BurstGauge gauge;
  gauge.SetObjective(slo);
  for (const double time : times) {
    Traffic& second = seconds[static_cast<size_t>(time)];
    ++second.rows;
    gauge.Add(TimePoint(Seconds(time)), 1, second);
  }
  return Summarize(seconds, {.slo = slo});
}

TEST(MinuteTest, RandomArrivalsAreSeldomTakenForABurst) {
  std::mt19937 random(std::random_device{}());
  for (const int count : {30, 600, 6000}) {
    int bursts = 0;
    for (int minute = 0; minute < 100; ++minute) {
      std::vector<double> times(count);
      for (double& time : times) time = std::uniform_real_distribution(0.0, 59.999)(random);
      bursts += MinuteWith(times).peak_share > 0 ? 1 : 0;
    }
    EXPECT_LE(bursts, 10) << count;
  }
}

TEST(MinuteTest, ABurstCountsAsFarAsTheObjectiveCannotQueueIt) {
  std::vector<double> times;
  for (int second = 0; second < 60; second += 5) times.insert(times.end(), 40, second);
  const Minute hasty = MinuteWith(times);
  EXPECT_DOUBLE_EQ(hasty.mean, 8);
  EXPECT_NEAR(hasty.peak, 40 / kSlo.Usable().count(), 0.1);
  EXPECT_NEAR(hasty.peak_share, kSlo.Usable() / 5s, 0.005);
  EXPECT_EQ(MinuteWith(times, {.latency = 9s}), Minute(8, 8, 0));
}

TEST(MinuteTest, LongAnswersEvenArrivalsOutForLonger) {
  const Objective slo{.latency = 2s, .per_token = 100ms};
  EXPECT_EQ((Grain{.slo = slo, .tokens = {.output = 20}}.EvenedOver()), 2);
  EXPECT_EQ((Grain{.slo = slo, .tokens = {.output = 220}}.EvenedOver()), 7);
}

TEST(TrafficHistoryTest, KeepsAMinuteNearlyAsItWas) {
  TrafficHistory history;
  for (const Minute& minute :
       {Minute(0, 0, 0), Minute(1.0 / 60, 1.0 / 60, 0), Minute(8, 140, 0.05), Minute(2e6, 3e6, 0.3)}) {
    history.Set(7, minute);
    const Minute kept = history.At(7).value();
    EXPECT_NEAR(kept.mean, minute.mean, 0.0004 * minute.mean);
    EXPECT_NEAR(kept.peak, minute.peak, 0.03 * minute.peak);
    EXPECT_NEAR(kept.peak_share, minute.peak_share, 0.03 * minute.peak_share);
  }
}

TEST(TrafficHistoryTest, HoldsOnlyFifteenDays) {
  TrafficHistory history;
  for (int64_t minute = 0; minute < 20 * 1440L; minute += 30) {
    history.Set(minute, {.mean = 1, .peak = 1});
    history.Count(60 * minute, {.finished = 1}, 0);
  }
  EXPECT_EQ(history.end() - history.first(), TrafficHistory::kMinutesKept);
  EXPECT_EQ(history.hours().size(), 15 * 24);
  history.Set(0, {});
  EXPECT_FALSE(history.At(0));
  history.Set(1'000'000'000, {});
  EXPECT_EQ(history.packed().size(), 1);
}

TEST(TrafficHistoryTest, AMinuteThatWasMostlyUnseenIsAbsentAndNotQuiet) {
  TrafficHistory history;
  MinuteRecorder recorder;
  for (int64_t second = 0; second < 300; ++second) {
    if (second < 100 || second >= 225) recorder.Add(second, {.rows = 5}, {.slo = kSlo}, history);
  }
  EXPECT_NEAR(history.At(1).value().mean, 5, 0.01);
  EXPECT_FALSE(history.At(2));
  EXPECT_FALSE(history.At(3));
  EXPECT_TRUE(history.At(4));
}

TEST(TrafficHistoryTest, NodesAreBilledThroughAShortGapInTheStatistics) {
  TrafficHistory history;
  for (const int64_t second : {10, 11, 109, 20'000}) history.Count(second, {}, 0.5);
  EXPECT_EQ(history.hours().front().node_cost, 50);
  EXPECT_EQ(history.hours().back().node_cost, 0.5);
}

TEST(TrafficHistoryTest, ASecondThatIsReportedAgainAfterARestartCountsOnce) {
  TrafficHistory stored;
  for (int64_t second = 0; second < 100; ++second) stored.Count(second, {.finished = 2, .missed = 1}, 0.5);
  TrafficHistory history;
  history.FillFrom(stored);
  for (int64_t second = 50; second < 150; ++second) history.Count(second, {.finished = 2, .missed = 1}, 0.5);
  EXPECT_THAT(history.hours(), testing::ElementsAre(Hour{.misses = {300, 150, 150}, .node_cost = 75}));
}

}  // namespace
}  // namespace spillway
