#pragma once

#include <array>
#include <cstdint>

namespace spillway {

// Learns how far traffic runs above or below a Tracker's forecasts at each time of day and of the week: the
// morning's rise before it has begun, or a weekend's that does not come.
class Seasons {
 public:
  // Notes that `minute` came above its forecast by the part `surprise`.
  void Add(int64_t minute, double surprise);
  // What to multiply the forecast for `minute` by.
  [[nodiscard]] double FactorAt(int64_t minute) const;

 private:
  static constexpr int64_t kSlotMinutes = 10;
  static constexpr int64_t kSlotsPerDay = int64_t{24} * 60 / kSlotMinutes;

  // The surprises of one period. It is heeded only as far as they have lately foretold the next period's.
  template <int64_t Slots>
  class Cycle {
   public:
    void Add(int64_t slot, double surprise);
    [[nodiscard]] double At(int64_t slot) const;

   private:
    std::array<float, Slots> usual_{};
    double agreement_ = 0;  // A fading sum of the usual surprise times the one that came.
    double strength_ = 0;   // The same, of the usual surprise squared.
  };

  Cycle<kSlotsPerDay> day_;
  Cycle<7 * kSlotsPerDay> week_;  // Of what the day leaves unexplained.
  // The slot that is being added to.
  int64_t slot_ = 0;
  double sum_ = 0;
  int minutes_ = 0;
};

}  // namespace spillway
