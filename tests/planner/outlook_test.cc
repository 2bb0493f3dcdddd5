#include "planner/forecast/outlook.h"

#include <gmock/gmock.h>

#include <numbers>
#include <random>

namespace spillway {
namespace {

constexpr int64_t kDay = 1440;

// An outlook with a start-up of five minutes, whose past a test makes up a minute at a time.
class OutlookTest : public testing::Test {
 protected:
  using Rates = std::function<std::optional<double>(int64_t minute)>;

  // Adds the minutes until `end` to the history, as an import would.
  void Remember(int64_t end, const Rates& rates) {
    TrafficHistory history = outlook_.history();
    for (; second_ < 60 * end; second_ += 60) {
      if (const auto rate = rates(second_ / 60)) history.Set(second_ / 60, {.mean = *rate, .peak = *rate});
    }
    outlook_.Recall(history);
    Live(0s, {});
  }
  void Live(Seconds duration, const Traffic& traffic) {
    const Statistics statistics{.first_second = second_,
                                .seconds = std::vector(static_cast<size_t>(duration.count()), traffic)};
    second_ = statistics.end();
    outlook_.Update(statistics, {terms_, schedule_}, TimePoint(Seconds(second_)));
  }
  [[nodiscard]] double Middle() const { return outlook_.forecast().ahead.PassedFor(0.5); }
  // The rate ahead that is passed for a five-hundredth of the time.
  [[nodiscard]] double Top() const { return outlook_.forecast().ahead.PassedFor(0.002); }

  static Rates SpikeAt(int64_t phase, int64_t period) {
    return [=](int64_t minute) { return minute % period == phase ? 200 : 20; };
  }
  static std::optional<double> Flat(int64_t /*minute*/) { return 20; }

  Forecaster::Terms terms_{{.slo = {.latency = 1s}}, 5min};
  Schedule schedule_;
  Outlook outlook_;
  int64_t second_ = 0;
};

TEST_F(OutlookTest, TheBandHoldsMostOfNoisyTrafficButNotAll) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  const auto rate = [&](int64_t minute) {
    const double daily = 100 + (50 * std::sin(2 * std::numbers::pi * static_cast<double>(minute) / kDay));
    return daily * std::lognormal_distribution(0.0, 0.15)(random);
  };
  Remember(kDay, rate);
  int within = 0;
  for (int64_t minute = kDay; minute < 2 * kDay; ++minute) {
    const double came = rate(minute);
    Live(1min, {.rows = came});
    const Band due = outlook_.Describe().value().due.value_or(Band());
    within += due.low <= came && came <= due.high ? 1 : 0;
  }
  EXPECT_NEAR(within / double{kDay}, 0.87, 0.07);
}

TEST_F(OutlookTest, ARampIsFollowedAheadAndAStepIsNot) {
  Remember(60, Flat);
  Remember(70, [](int64_t minute) { return 20 + (10 * (minute - 59)); });
  EXPECT_NEAR(Middle(), 180, 20);
  Remember(200, Flat);
  for (int minute = 0; minute < 10; ++minute) {
    Live(1min, {.rows = 100});
    EXPECT_NEAR(Middle(), 100, 10);
  }
}

TEST_F(OutlookTest, AGentleRiseAtOneTimeOfDayIsForeseen) {
  terms_.lead = 20min;
  const auto rate = [](int64_t minute) {
    return 100 + std::clamp<double>(std::min(minute % kDay - 480, 1000 - minute % kDay) * 0.7, 0, 40);
  };
  Remember((7 * kDay) + 485, rate);
  EXPECT_GT(Middle(), 108);
}

TEST_F(OutlookTest, ASpikeIsExpectedOnlyWhenTheClockSaysSo) {
  for (const int64_t period : {int64_t{30}, int64_t{60}, kDay, 7 * kDay}) {
    SCOPED_TRACE(period);
    outlook_ = {};
    second_ = 0;
    const int64_t due = (std::min<int64_t>(5, 14 * kDay / period) * period) + 20;
    Remember(due - 10, SpikeAt(20, period));
    EXPECT_LT(Top(), 30);
    Remember(due - 5, Flat);
    EXPECT_NEAR(Middle(), 200, 20);
    EXPECT_EQ(outlook_.forecast().surge_period, 1min * period);
    Remember(due + 1, Flat);
    EXPECT_LT(outlook_.forecast().meanwhile.PassedFor(0.002), 30);
  }
}

TEST_F(OutlookTest, APatternOutlastsAWeekendOrAGapButNotAThirdAbsence) {
  Remember(5 * kDay, SpikeAt(720, kDay));
  Remember(8 * kDay, [](int64_t) { return std::nullopt; });
  Remember((10 * kDay) + 715, Flat);
  EXPECT_GT(Top(), 180);
  Remember((11 * kDay) + 715, Flat);
  EXPECT_LT(Top(), 30);
}

TEST_F(OutlookTest, AWorkdaySurgeIsNotBoughtForOnItsDaysOff) {
  const Rates workdays = [](int64_t minute) {
    return minute / kDay % 7 < 4 ? SpikeAt(720, kDay)(minute) : 20;
  };
  for (int64_t day = 17; day <= 21; ++day) {
    Remember((day * kDay) + 715, workdays);
    EXPECT_EQ(Top() > 180, day % 7 < 4) << "on day " << day;
  }
}

TEST_F(OutlookTest, AnHourlySurgeOutlastsAnOutage) {
  Remember(kDay, SpikeAt(30, 60));
  Remember(kDay + 300, [](int64_t) { return 0; });
  Remember(kDay + 325, Flat);
  EXPECT_GT(Top(), 180);
}

TEST_F(OutlookTest, OneSpikeLeavesNoMarkButAHabitOfThemDoes) {
  Remember(100, Flat);
  Live(1s, {.rows = 2000});
  for (int step = 0; step < 60; ++step) {
    Live(5s, {.rows = 20});
    EXPECT_LT(Top(), 40);
  }
  Live(59s, {.rows = 20});
  Remember(400, [](int64_t minute) {
    return minute == 131 || minute == 218 || minute == 259 || minute == 372 ? 200 : 20;
  });
  EXPECT_NEAR(Middle(), 20, 2);
  EXPECT_THAT(Top(), testing::AllOf(testing::Gt(190), testing::Lt(420)));
}

TEST_F(OutlookTest, SilenceOrdersNothingAndAnOutageIsForgotten) {
  Remember(200, Flat);
  Live(1min, {.rows = 20});
  const double top = Top();
  Live(40s, {});
  EXPECT_EQ(Top(), 0);
  EXPECT_GT(outlook_.forecast().meanwhile.Over(0), 19);
  Live(20min, {});
  EXPECT_EQ(outlook_.forecast().meanwhile.Over(0), 0);
  Live(2min, {.rows = 20});
  EXPECT_NEAR(Top(), top, 1);
}

TEST_F(OutlookTest, AStoredHistoryGivesTheSameForecastAsTheTrafficDid) {
  for (int64_t minute = 0; minute < 295; ++minute)
    Live(1min, {.rows = *SpikeAt(0, 60)(minute) + static_cast<double>(minute % 7)});
  const double top = Top();
  ASSERT_GT(top, 200);
  const TrafficHistory stored = outlook_.history();
  outlook_ = {};
  outlook_.Recall(stored);
  Live(0s, {});
  EXPECT_EQ(Top(), top);
}

TEST_F(OutlookTest, AGatewayWhoseClockIsWrongCannotPushOutTheHistory) {
  Remember(100, Flat);
  outlook_.Update({.first_second = 1'000'000'020, .seconds = std::vector<Traffic>(120)}, {terms_, schedule_},
                  TimePoint(100min));
  EXPECT_EQ(outlook_.history().first(), 0);
}

TEST_F(OutlookTest, TheAllowanceIsForTheWindowAndOutlastsARestart) {
  terms_.slo.window = 10h;
  Live(1h, {.finished = 10, .missed = 0.2});
  EXPECT_NEAR(outlook_.allowance().Left(), -1, 1e-6);
  EXPECT_EQ(outlook_.allowance().Pressure(0), 1);
  Live(7h, {.finished = 10});
  const TrafficHistory stored = outlook_.history();
  outlook_ = {};
  outlook_.Recall(stored);
  second_ -= 1800;
  Live(30min, {.finished = 10});
  EXPECT_NEAR(outlook_.allowance().Left(), 0.75, 1e-6);
  EXPECT_EQ(outlook_.allowance().Pressure(0), 0);
  EXPECT_GT(outlook_.allowance().Pressure(1e6), 0);
  Live(3h, {.finished = 10});
  EXPECT_EQ(outlook_.allowance().Left(), 1);
}

TEST_F(OutlookTest, ErrorsBreakTheObjectiveButBuyNoNodes) {
  Live(1h, {.finished = 10, .missed = 1, .errors = 1});
  EXPECT_LT(outlook_.allowance().Left(), 0);
  EXPECT_EQ(outlook_.allowance().Pressure(0), 0);
}

}  // namespace
}  // namespace spillway
