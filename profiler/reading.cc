#include "profiler/reading.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

// The number of calls slower than the true p99 is binomial. The 2.5% tails of that distribution give the
// ranks of the latencies that bound the p99.
Tail TailOf(const std::vector<Seconds>& sorted) {
  constexpr double kAbove = 0.01;
  constexpr double kRisk = 0.025;
  const size_t n = sorted.size();
  Tail tail{.p99 = sorted[n - 1 - (n / 100)]};
  double log_chance = static_cast<double>(n) * std::log(1 - kAbove);
  double chance_so_far = 0;
  for (size_t above = 0; chance_so_far < 1 - kRisk; ++above) {
    chance_so_far += std::exp(log_chance);
    log_chance +=
        std::log(static_cast<double>(n - above) / static_cast<double>(above + 1) * kAbove / (1 - kAbove));
    tail.low = sorted[n - 1 - above];
    if (chance_so_far <= kRisk) tail.high = tail.low;
  }
  return tail;
}

}  // namespace

std::string Setup::Name() const {
  std::vector<std::string> parts;
  if (!endpoint.empty()) parts.push_back(endpoint);
  for (const auto& [name, amount] : resources) parts.push_back(name + '=' + FormatQuantity(amount));
  parts.push_back(std::format("jobs={}", concurrency));
  for (const auto& [name, value] : parameters) parts.push_back(std::format("{}={}", name, value));
  return Join(parts, " ");
}

Reading Summarise(std::vector<Seconds> latencies) {
  std::ranges::sort(latencies);
  Reading reading{.calls = static_cast<int>(latencies.size()), .p50 = latencies[(latencies.size() - 1) / 2]};
  reading.mean = std::accumulate(latencies.begin(), latencies.end(), Seconds{}) / reading.calls;
  if (reading.calls >= kCallsForP99) reading.tail = TailOf(latencies);
  return reading;
}

}  // namespace spillway::profiler
