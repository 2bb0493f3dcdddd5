#include "planner/search/miss_risk.h"

#include <algorithm>
#include <cmath>

#include "planner/tuning.h"

namespace spillway {

MissRisk::MissRisk(const Forecast& forecast, const Objective& slo, const Servers& held, double row_price,
                   double pressure)
    : held_(held.capacity), highest_(std::max(forecast.ahead.Highest(), forecast.meanwhile.Highest())) {
  // Prices are reckoned as multiples of `row_price`. At a multiple of 20, a node pays for itself if it is
  // needed for a twentieth of the time.
  const double dearest = std::max(tuning::kDearestMiss / slo.MissBudget(), tuning::kCheapestMiss);
  price_ = row_price * tuning::kCheapestMiss * std::pow(dearest / tuning::kCheapestMiss, pressure);

  const double leniency = std::pow(std::max(1.0, slo.window / 1h), tuning::kWindowLeniency);
  const double share =
      std::min(tuning::kMostMissesPlanned, slo.MissBudget() * tuning::kMissesPlanned * leniency);
  const Overflow overflow(held, highest_);
  const auto stakes = [&](const RateHistogram& rates, double holding) {
    return Stakes{.rates = &rates,
                  .planned = rates.PassedFor(slo.MissBudget() * tuning::kRarestPlanned / holding),
                  .allowed = share * rates.Over(0) / holding,
                  .missed_if_held = overflow.Of(rates)};
  };
  ahead_ = stakes(forecast.ahead, 1);
  meanwhile_ = stakes(forecast.meanwhile, tuning::kRequiredHolding);
}

// More than is held comes too late for anything but the time ahead. Less takes effect at once.
MissRisk::Verdict MissRisk::Judge(const Servers& servers) const {
  if (servers.capacity * tuning::kLoadWithNoLoss >= highest_) return {};
  const Overflow overflow(servers, highest_);
  Verdict verdict{.shortfall = ahead_.Shortfall(overflow)};
  double missed = 0;
  if (const double given_up = held_ - servers.capacity; given_up > 1e-9) {
    missed = ahead_.missed_if_held +
             (tuning::kHolding * (overflow.Of(*meanwhile_.rates) - meanwhile_.missed_if_held));
    verdict.shortfall += std::min(given_up, meanwhile_.Shortfall(overflow));
  } else {
    missed = overflow.Of(*ahead_.rates);
  }
  verdict.cost = missed * price_ * kSecondsPerHour;
  return verdict;
}

double MissRisk::ShortfallOf(const Servers& servers) const {
  return servers.capacity * tuning::kLoadWithNoLoss >= highest_
             ? 0
             : ahead_.Shortfall(Overflow(servers, highest_));
}

double MissRisk::Required() const {
  if (ahead_.rates == nullptr) return 0;
  return ahead_.rates->CapacityLeaving(ahead_.allowed + ahead_.rates->Over(ahead_.planned));
}

}  // namespace spillway
