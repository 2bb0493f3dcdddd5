#include "planner/search/search.h"

#include <gmock/gmock.h>

#include <random>

namespace spillway {
namespace {

constexpr int kMostReplicas = 10;

struct Case {
  CostModel model;
  RateHistogram traffic{100s};
  Fleet current;
  std::unique_ptr<Forecast> forecast;
};

Case RandomCase(unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return std::lerp(low, high, static_cast<double>(random() % 1000) / 1000);
  };
  Case made;
  CostModel& model = made.model;
  model.limits.max_replicas = kMostReplicas;
  for (int pool = 0; pool < 2; ++pool) {
    model.offers.push_back({.price_per_hour = between(0.05, 0.4), .room = std::floor(between(2, 12))});
  }
  for (size_t kind = 0; kind < 2 + (random() % 5); ++kind) {
    model.candidates.push_back({.pool = random() % 2,
                                .per_node = 1 << (random() % 3),
                                .capacity = between(5, 60),
                                .accuracy = kind == 0 ? 80 : between(70, 80),
                                .lead = 100s,
                                .batch_time = 50ms,
                                .patience = 250ms});
  }
  if (random() % 4 == 0) model.mean_accuracy = 76;
  if (random() % 4 > 0)
    model.endpoints.push_back({.capacity = 1e4, .accuracy = 80, .price_per_row = between(1e-6, 6e-6)});
  const double mean = between(5, 100);
  for (int second = 0; second < 100; ++second) made.traffic.Add(mean * between(0.3, 1.7));
  made.traffic.Total();
  made.current.parts[0].replicas = static_cast<int>(random() % 3);
  made.forecast = std::make_unique<Forecast>(Forecast{.ahead = made.traffic, .meanwhile = made.traffic});
  model.risk = MissRisk(*made.forecast, {}, model.ServersOf(made.current), 1e-6, between(0, 1));
  return made;
}

Score BestByEnumeration(const Case& c, Seconds horizon) {
  Score best{.violation = kUnlimited};
  for (size_t a = 0; a < c.model.candidates.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      for (int of_a = 0; of_a <= kMostReplicas; ++of_a) {
        for (int of_b = 0; of_a + of_b <= kMostReplicas; ++of_b) {
          best = std::min(best, c.model.Evaluate({{{{a, of_a}, {b, of_b}}}}, c.current, c.traffic, horizon));
        }
      }
    }
  }
  return best;
}

TEST(SearchTest, AgreesWithExhaustiveEnumeration) {
  constexpr unsigned kCases = 1000;
  unsigned exact = 0;
  for (unsigned seed = 0; seed < kCases; ++seed) {
    SCOPED_TRACE(seed);
    const Case c = RandomCase(seed);
    const Fleet fleet =
        BestFleet(c.model, Shortlist(c.model, c.traffic, c.traffic), c.current, c.traffic, 1000s);
    const Score found = c.model.Evaluate(fleet, c.current, c.traffic, 1000s);
    const Score best = BestByEnumeration(c, 1000s);
    EXPECT_EQ(found.violation, 0);
    EXPECT_NEAR(found.shortfall, best.shortfall, 1e-6);
    EXPECT_LE(found.cost, 1.06 * best.cost);
    exact += found.cost <= best.cost + 1e-9 ? 1 : 0;
  }
  EXPECT_GE(exact, 0.99 * kCases);
}

TEST(RateHistogramTest, AnswersAsTheSecondsThemselvesWould) {
  RateHistogram histogram(1e9s);
  for (int rate = 1; rate <= 1000; ++rate) histogram.Add(rate);
  histogram.Total();
  EXPECT_NEAR(histogram.Over(0), 500.5, 0.01);
  EXPECT_NEAR(histogram.Over(600), 80.2, 0.1);
  EXPECT_EQ(histogram.Over(1100), 0);
  EXPECT_NEAR(histogram.CapacityLeaving(5), 900.5, 1);
  EXPECT_NEAR(histogram.PassedFor(0.25), 750, 12);
}

TEST(RateHistogramTest, ForgetsAtTheRateOfItsWindow) {
  RateHistogram histogram(60s);
  for (int second = 0; second < 5000; ++second) histogram.Add(100);
  for (int second = 0; second < 60; ++second) histogram.Add(0);
  histogram.Total();
  EXPECT_NEAR(histogram.Over(0), 100 * std::exp(-1), 0.01);
}

}  // namespace
}  // namespace spillway
