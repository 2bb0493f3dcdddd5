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
  size_t option = 0;            // In the service's catalog.
  int floor = 0;                // The fewest replicas; all of them, for a fleet that does not scale.
  double target = 1;            // The part of a replica's capacity to aim for.
  Seconds window{};             // How long HPA holds a wish, or how far peak-spill looks back.
  bool deadline_queue = false;  // Whether the shipped dispatcher serves, and not a first-come queue.

  [[nodiscard]] bool keeps_warm() const {
    return baseline == Baseline::kServerless || baseline == Baseline::kFixedSpill;
  }
  [[nodiscard]] bool spills() const { return keeps_warm() || baseline == Baseline::kPeakSpill; }
};

// A baseline's replica count, from the requests of each second.
class Scaler {
 public:
  // Starts as if `rate` had been steady. A replica takes `capacity` requests a second.
  Scaler(const Setting& setting, double capacity, int most, double rate);

  void Add(double requests, int ready);
  [[nodiscard]] int replicas() const { return replicas_; }
  [[nodiscard]] Seconds interval() const;

 private:
  [[nodiscard]] int For(double rate) const;
  // The mean rate of `seconds` that ended `ago`.
  [[nodiscard]] double Mean(size_t seconds, size_t ago = 0) const;
  int Hpa();
  int Kpa(int ready);
  [[nodiscard]] int PeakSpill() const;

  Setting setting_;
  double capacity_;
  int most_;
  int replicas_;
  size_t seconds_ = 0;
  std::vector<double> totals_;  // A ring of the requests so far, by second.
  std::deque<int> wishes_;
  size_t panic_until_ = 0;
};

}  // namespace spillway::simulator
