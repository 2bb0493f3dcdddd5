#include "lib/kube/conditions.h"

#include <gtest/gtest.h>

#include "lib/kube/clock.h"
#include "lib/text/encodings.h"

namespace spillway::kube {
namespace {

TEST(ConditionsTest, TheTransitionTimeMovesOnlyWithTheStatus) {
  Json conditions;
  EXPECT_TRUE(SetCondition(conditions, {.type = "Ready", .status = false, .reason = "A"}, TimePoint(1s)));
  EXPECT_TRUE(SetCondition(conditions, {.type = "Other", .reason = "A"}, TimePoint(1s)));
  EXPECT_TRUE(SetCondition(conditions, {.type = "Ready", .status = false, .reason = "B"}, TimePoint(2s)));
  EXPECT_FALSE(SetCondition(conditions, {.type = "Ready", .status = false, .reason = "B", .message = "m"},
                            TimePoint(3s)));
  EXPECT_EQ(TextAt(conditions, "/0/lastTransitionTime"), "1970-01-01T00:00:01Z");
  EXPECT_EQ(TextAt(conditions, "/0/message"), "m");
  EXPECT_EQ(TextAt(conditions, "/1/status"), "Unknown");
  EXPECT_FALSE(IsTrue(conditions, "Ready"));

  EXPECT_TRUE(SetCondition(conditions, {.type = "Ready", .status = true, .reason = "B"}, TimePoint(4s)));
  EXPECT_EQ(TextAt(conditions, "/0/lastTransitionTime"), "1970-01-01T00:00:04Z");
  EXPECT_TRUE(IsTrue(conditions, "Ready"));
}

TEST(ClockTest, ReadsAndWritesTheApisTimes) {
  const TimePoint time(1'767'323'045.5s);
  EXPECT_EQ(FormatTime(time), "2026-01-02T03:04:05Z");
  EXPECT_EQ(FormatMicroTime(time), "2026-01-02T03:04:05.500000Z");
  for (const char* text : {"2026-01-02T03:04:05.5Z", "2026-01-02T04:04:05.500000+01:00"}) {
    EXPECT_EQ(FormatMicroTime(ParseTime(text).value_or(TimePoint())), FormatMicroTime(time));
  }
  EXPECT_FALSE(ParseTime("").has_value());
}

}  // namespace
}  // namespace spillway::kube
