#include "planner/forecast/demand.h"

#include <numeric>

namespace spillway {

Demand::Demand(Seconds startup) : startup_(startup) {
  for (size_t window = 0; window < kWindows; ++window) histograms_[window] = RateHistogram(Window(window));
}

double Demand::Add(double rows) {
  age_ += 1s;
  recent_.push_back(rows);
  while (recent_.size() > span_) recent_.pop_front();
  const double rate = std::reduce(recent_.begin(), recent_.end()) / static_cast<double>(recent_.size());
  for (RateHistogram& histogram : histograms_) histogram.Add(rate);
  return rate;
}

void Demand::Total() {
  for (RateHistogram& histogram : histograms_) histogram.Total();
}

}  // namespace spillway
