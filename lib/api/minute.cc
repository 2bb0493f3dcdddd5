#include "lib/api/minute.h"

#include <cmath>

namespace spillway {
namespace {

// A request can queue for about this part of the objective. It needs the rest to run.
constexpr double kQueueingShare = 0.6;
// A language model has all of `firstToken` for a burst's prompts. Their answers then share iterations, and
// spread the rest of the work over about this part of the time that an answer may take.
constexpr double kAnsweringShare = 0.25;
constexpr double kMostSlices = 50;  // Finer slices would only measure a gateway's own scheduling.
// A variance is more than chance if it is this many of its own standard errors above that of random arrivals.
constexpr double kErrorsBeyondChance = 3;

// Whether `variance` is more than random arrivals, which give `by_chance`, could show in `samples` samples.
bool IsBeyondChance(double variance, double by_chance, double samples) {
  return variance > by_chance * (1 + (kErrorsBeyondChance * std::sqrt(2 / samples)));
}

// Adds the rate of each `span` seconds to `bursts`, if those rates vary by more than chance.
void AddUnevenSpans(const std::vector<Traffic>& seconds, size_t span, double mean, double rows_per_request,
                    std::vector<BurstRate>& bursts) {
  const size_t spans = seconds.size() / span;
  const auto length = static_cast<double>(span);
  double variance = 0;
  for (size_t first = seconds.size() % span; first < seconds.size(); first += span) {
    double rate = 0;
    for (size_t i = first; i < first + span; ++i) rate += seconds[i].rows / length;
    variance += (rate - mean) * (rate - mean) / static_cast<double>(spans);
    bursts.push_back({.rows_per_second = rate, .seconds = length});
  }
  if (spans < 2 || !IsBeyondChance(variance, mean * rows_per_request / length, static_cast<double>(spans)))
    bursts.clear();
}

// Whether the busiest parts of the seconds stand out from the rest by more than chance.
bool AreUnevenWithin(const std::vector<Traffic>& seconds, const Objective& slo, double mean,
                     double rows_per_request) {
  const auto count = static_cast<double>(seconds.size());
  double variance = 0;
  double part = 1;
  for (const Traffic& second : seconds) {
    const BurstRate busiest = BusiestPart(second, slo);
    if (busiest.seconds == 1) continue;
    part = busiest.seconds;
    variance += std::pow(busiest.rows_per_second - second.rows, 2) * part / (1 - part) / count;
  }
  return IsBeyondChance(variance, mean * rows_per_request * ((1 / part) - 1), count);
}

}  // namespace

int Grain::EvenedOver() const {
  const Seconds span = slo.CountsTokens() ? slo.latency + (kAnsweringShare * tokens.output * slo.per_token)
                                          : kQueueingShare * slo.latency;
  return static_cast<int>(std::clamp(span.count(), 1.0, 60.0));
}

int SlicesPerSecond(const Objective& slo) {
  return static_cast<int>(std::clamp(std::ceil(1s / slo.Usable()), 1.0, kMostSlices));
}

BurstRate BusiestPart(const Traffic& second, const Objective& slo) {
  const double share = std::max(slo.Usable().count(), 1 / kMostSlices);
  if (share >= 1 || second.burst <= share * second.rows) return {.rows_per_second = second.rows};
  return {.rows_per_second = second.burst / share, .seconds = share};
}

// The two rates have the minute's mean and its peak, and as many rows above halfway between those as it had.
Minute Summarize(const std::vector<Traffic>& seconds, const Grain& grain) {
  const auto count = static_cast<double>(seconds.size());
  double mean = 0;
  for (const Traffic& second : seconds) mean += second.rows;
  mean /= count;

  std::vector<BurstRate> bursts;
  if (AreUnevenWithin(seconds, grain.slo, mean, grain.rows_per_request)) {
    for (const Traffic& second : seconds) bursts.push_back(BusiestPart(second, grain.slo));
  } else {
    AddUnevenSpans(seconds, grain.EvenedOver(), mean, grain.rows_per_request, bursts);
  }
  double peak = mean;
  for (const BurstRate& burst : bursts) peak = std::max(peak, burst.rows_per_second);
  if (peak == mean) return {.mean = mean, .peak = mean};

  const double halfway = (mean + peak) / 2;
  double above = 0;
  for (const BurstRate& burst : bursts)
    above += std::max(0.0, burst.rows_per_second - halfway) * burst.seconds;
  return {.mean = mean, .peak = peak, .peak_share = std::min(above / (peak - halfway) / count, mean / peak)};
}

}  // namespace spillway
