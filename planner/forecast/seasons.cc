#include "planner/forecast/seasons.h"

#include <algorithm>

#include "planner/forecast/tuning.h"

namespace spillway {

template <int64_t Slots>
void Seasons::Cycle<Slots>::Add(int64_t slot, double surprise) {
  float& usual = usual_[slot % Slots];
  agreement_ += (usual * surprise) - (agreement_ / tuning::kSeasonTrustSlots);
  strength_ += (usual * usual) - (strength_ / tuning::kSeasonTrustSlots);
  usual += static_cast<float>((surprise - usual) * tuning::kSeasonLearningRate);
}

template <int64_t Slots>
double Seasons::Cycle<Slots>::At(int64_t slot) const {
  // A young cycle's surprises are too small by up to the learning rate, and may be scaled up by as much.
  const double trust = agreement_ / (strength_ + tuning::kSeasonDoubt);
  return usual_[slot % Slots] * std::clamp(trust, 0.0, 1 / tuning::kSeasonLearningRate);
}

void Seasons::Add(int64_t minute, double surprise) {
  if (minute / kSlotMinutes != slot_ && minutes_ > 0) {
    const double mean = sum_ / minutes_;
    week_.Add(slot_, mean - day_.At(slot_));
    day_.Add(slot_, mean);
    sum_ = minutes_ = 0;
  }
  slot_ = minute / kSlotMinutes;
  sum_ += surprise;
  ++minutes_;
}

double Seasons::FactorAt(int64_t minute) const {
  const int64_t slot = minute / kSlotMinutes;
  return std::clamp(1 + day_.At(slot) + week_.At(slot), 1 / tuning::kMostSeason, tuning::kMostSeason);
}

}  // namespace spillway
