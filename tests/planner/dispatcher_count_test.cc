#include "planner/dispatcher_count.h"

#include <gtest/gtest.h>

namespace spillway {
namespace {

const Objective kRows{.latency = 1s};

TEST(DispatcherCountTest, GrowsAtOnceAndShrinksOnlyAfterALongLull) {
  DispatcherCount count;
  const auto decide = [&](int running, double cores, Seconds time) {
    return count.Decide(kRows, running, Statistics{.dispatching_cores = cores}, TimePoint(time));
  };
  EXPECT_EQ(decide(1, 0.45, 0s), 1);
  EXPECT_EQ(decide(1, 1.9, 1s), 4);
  EXPECT_EQ(decide(4, 0.1, 1min), 4);
  EXPECT_EQ(decide(4, 0.6, 3min), 4);
  EXPECT_EQ(count.Decide(kRows, 4, std::nullopt, TimePoint(10min)), 4);
  EXPECT_EQ(decide(4, 0.1, 10min), 2);
}

TEST(DispatcherCountTest, AFewSequencesDoNotUndoTheDivisionAndManyDo) {
  const auto with = [](double in_sequences) {
    return DispatcherCount().Decide(kRows, 8,
                                    Statistics{.dispatching_cores = 4, .in_sequences = in_sequences}, {});
  };
  EXPECT_EQ(with(0.001), 8);
  EXPECT_EQ(with(0.09), 2);
  EXPECT_EQ(with(1), 1);
}

}  // namespace
}  // namespace spillway
