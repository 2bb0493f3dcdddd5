// Times one decision over 5,000 candidates, beside scoring each of them alone at every count up to 100.

#include <ctime>
#include <iostream>
#include <random>

#include "planner/service_planner.h"

namespace spillway {
namespace {

constexpr int kVariants = 25;
constexpr int kPools = 10;
constexpr int kShapes = 20;
constexpr int kDecisions = 200;

struct Choices {
  InferenceService service{
      .ns = "default", .name = "wide", .slo = {.latency = 500ms}, .accuracy = {.floor = 0}};
  CapacityPools pools;
  std::vector<ModelProfile> profiles;
};

// More accurate variants are slower, and larger nodes dearer, so that few choices are plainly worse than
// another.
Choices MakeChoices() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run plans the same problem.
  std::uniform_real_distribution noise(0.8, 1.25);
  Choices choices;
  for (int pool = 1; pool <= kPools; ++pool) {
    const std::string name = std::format("pool{}", pool);
    choices.pools[name] = {
        .name = name,
        .nodes = NodePool{.allocatable = {{"cpu", 4 * pool}}, .price_per_hour = 0.17 * pool * noise(random)}};
  }
  for (int rank = 1; rank <= kVariants; ++rank) {
    Variant& variant = choices.service.variants.emplace_back(
        Variant{.name = std::format("variant{}", rank), .accuracy = 60.0 + rank});
    for (const auto& [pool, terms] : choices.pools) {
      variant.pools.push_back(pool);
      ModelProfile profile{.ns = "default", .service = "wide", .variant = variant.name, .pool = pool};
      for (int shape = 0; shape < kShapes; ++shape) {
        const int cores = 1 + (shape % 4);
        const int jobs = 1 + (shape / 4);
        profile.shapes.push_back({.resources = {{"cpu", cores}}, .concurrency = jobs, .startup = 20s});
        for (int size = 1; size <= 32; size *= 2) {
          const Seconds time = 1ms * (20 + rank) * std::pow(1.0 * size * jobs / cores, 0.8) * noise(random);
          profile.shapes.back().batches.push_back({.size = size, .p50 = time, .p99 = 1.3 * time});
        }
      }
      choices.profiles.push_back(std::move(profile));
    }
  }
  return choices;
}

Seconds ProcessorTime(const auto& work) {
  const std::clock_t start = std::clock();
  work();
  return Seconds(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
}

void Run() {
  const Choices choices = MakeChoices();
  TimePoint now{1h};
  ServicePlanner planner;
  planner.Configure(choices.service, choices.pools, choices.profiles);
  Market market;
  Observation observation;
  std::vector<Seconds> times;
  for (int step = 0; step < kDecisions; ++step) {
    const double rate = 1000 + (600 * std::sin(step / 10.0));
    observation.statistics = {.first_second = SecondOf(now),
                              .seconds = std::vector(5, Traffic{.rows = rate})};
    Plan plan;
    times.push_back(ProcessorTime([&] { plan = planner.Decide(observation, market, now += 5s).plan; }));
    for (const Group& group : plan.groups) observation.ready[group.name] = group.replicas;
  }
  std::ranges::sort(times);

  const Catalog& catalog = planner.catalog();
  CostModel model{.candidates = Ratings(choices.service, catalog, GatewayReports(Spending())).candidates};
  for (const std::string& pool : catalog.node_pools)
    model.offers.push_back(market.OfferOf(pool, choices.pools.at(pool).nodes.value(), ""));
  RateHistogram traffic;
  traffic.Add(1000);
  traffic.Total();
  const Forecast forecast{.ahead = traffic, .meanwhile = traffic};
  model.risk = MissRisk(forecast, choices.service.slo, {}, 1e-6, 0);
  Score best{.violation = kUnlimited};
  const Seconds plain = ProcessorTime([&] {
    for (size_t kind = 0; kind < model.candidates.size(); ++kind) {
      for (int count = 1; count <= 100; ++count) {
        best = std::min(
            best, model.Evaluate({.parts = {{{.candidate = kind, .replicas = count}}}}, {}, traffic, 1h));
      }
    }
  });
  std::cout << "| Candidates | Median decision | Slowest | Scoring each alone, for one window "
               "|\n|--:|--:|--:|--:|\n"
            << std::format("| {} | {:.1f} ms | {:.1f} ms | {:.0f} times the median |\n",
                           catalog.options.size(), times[times.size() / 2] / 1ms, times.back() / 1ms,
                           plain / times[times.size() / 2]);
}

}  // namespace
}  // namespace spillway

int main() try { spillway::Run(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
