#include "lib/api/units.h"

#include <gtest/gtest.h>

#include "lib/api/latency_curve.h"
#include "lib/api/resources.h"

namespace spillway {
namespace {

TEST(UnitsTest, ReadsAndWritesDurations) {
  const struct {
    std::string_view text;
    double seconds;
    std::string_view written;
  } cases[] = {
      {"0s", 0, "0s"},          {"300ms", 0.3, "300ms"},
      {"0.3s", 0.3, "300ms"},   {"47.6ms", 0.0476, "47.6ms"},
      {"1us", 1e-6, "0.001ms"}, {"1h30m", 5400, "5400s"},
      {"1.5s", 1.5, "1.5s"},    {"999999.9us", 0.9999999, "1s"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(ParseDuration(c.text)->count(), c.seconds) << c.text;
    EXPECT_EQ(FormatDuration(Seconds(c.seconds)), c.written);
  }
  for (const char* text : {"", "5", "s", "-1s", "1 s", "1d", "1e3s", "infs", "nans", "1s2"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

TEST(UnitsTest, ReadsAndWritesQuantities) {
  const struct {
    std::string_view text;
    double amount;
    std::string_view written;
  } cases[] = {
      {"0", 0, "0"},           {".5", 0.5, "500m"},   {"+2.", 2, "2"},
      {"1800m", 1.8, "1800m"}, {"700m", 0.7, "700m"}, {"1.5Gi", 0x1.8p30, "1536Mi"},
      {"1E3", 1000, "1000"},   {"1k", 1000, "1000"},  {"4608Ki", 4'718'592, "4608Ki"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(*ParseQuantity(c.text), c.amount) << c.text;
    EXPECT_EQ(FormatQuantity(c.amount), c.written);
  }
  EXPECT_EQ(*ParseQuantity("1E"), 1e18);
  for (const char* text : {"", "Mi", "1K", "1MB", "-1", "1 Gi", "1e3Mi", "inf", "nan", "1e999"}) {
    EXPECT_FALSE(ParseQuantity(text).ok()) << text;
  }
}

TEST(AmountsTest, CountsByTheScarcestResource) {
  Resources room = {{"cpu", 2.4}, {"memory", 8}};
  Add(room, {{"cpu", 0.6}}, -1);
  EXPECT_EQ(CountThatFit({{"cpu", 0.6}, {"memory", 1}}, room), 3);
  EXPECT_EQ(CountThatFit({{"cpu", 0.6}, {"memory", 4}}, room), 2);
  EXPECT_EQ(CountThatFit({{"nvidia.com/gpu", 1}}, room), 0);
  EXPECT_EQ(CountThatFit({}, room), 110);
}

TEST(LatencyCurveTest, InterpolatesBetweenSizesAndScalesAboveThem) {
  const LatencyCurve curve = {{2, 1s, 2s}, {6, 3s, 6s}};
  EXPECT_EQ(LatencyAt(curve, 1), (BatchLatency{1, 1s, 2s}));
  EXPECT_EQ(LatencyAt(curve, 4), (BatchLatency{4, 2s, 4s}));
  EXPECT_EQ(LatencyAt(curve, 12), (BatchLatency{12, 6s, 12s}));
}

}  // namespace
}  // namespace spillway
