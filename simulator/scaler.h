#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "lib/api/units.h"

namespace spillway::simulator {

// The policies that Spillway is compared with. docs/simulator.md defines each.
enum class Baseline : uint8_t { kStatic, kHpa, kKpa, kServerless, kPeakSpill, kFixedSpill };

// A baseline with its knobs set.
struct Setting {
  Baseline baseline = Baseline::kStatic;
  size_t option = 0;            // An index into Stock::items.
  int floor = 0;                // The fewest replicas, or the exact number for a fleet that does not scale.
  double target = 1;            // The part of a replica's capacity to aim for.
  Seconds window{};             // HPA's stabilization window, or how far peak-spill looks back.
  bool deadline_queue = false;  // Whether to use the gateway's Dispatcher instead of a first-come queue.

  [[nodiscard]] bool keeps_warm() const {
    return baseline == Baseline::kServerless || baseline == Baseline::kFixedSpill;
  }
  [[nodiscard]] bool spills() const { return keeps_warm() || baseline == Baseline::kPeakSpill; }
};

// Computes a baseline's replica count from the number of requests in each second.
class Scaler {
 public:
  // Starts as if `rate` had been steady. A replica takes `capacity` requests a second.
  Scaler(const Setting& setting, double capacity, int most, double rate);

  void Add(double requests, int ready);
  [[nodiscard]] int replicas() const { return replicas_; }
  [[nodiscard]] Seconds interval() const;

 private:
  [[nodiscard]] int For(double rate) const;
  // The mean request rate over a window of `seconds` that ended `ago` seconds before the present.
  [[nodiscard]] double Mean(size_t seconds, size_t ago = 0) const;
  int Hpa();
  int Kpa(int ready);
  [[nodiscard]] int PeakSpill() const;

  Setting setting_;
  double capacity_;
  int most_;
  int replicas_;
  size_t seconds_ = 0;
  std::vector<double> totals_;  // A ring buffer of the cumulative request count at each second.
  std::deque<int> wishes_;
  size_t panic_until_ = 0;
};

}  // namespace spillway::simulator
