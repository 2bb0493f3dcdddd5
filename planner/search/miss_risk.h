#pragma once

#include <algorithm>

#include "lib/api/inference_service.h"
#include "planner/forecast/forecast.h"
#include "planner/search/overflow.h"

namespace spillway {

// What a service stands to miss of its forecast traffic, and what that is worth.
class MissRisk {
 public:
  // How some servers would do.
  struct Verdict {
    double cost = 0;  // Dollars an hour for their misses.
    // The rows a second by which their misses would come too fast for a rise in price to stop them in time.
    double shortfall = 0;
  };

  MissRisk() = default;  // No traffic is expected, so nothing is missed.
  // `held` is what is running or on order. `row_price` is what a row costs on a node that is never idle.
  // `pressure` is MissAllowance::Pressure. `forecast` must outlive this.
  MissRisk(const Forecast& forecast, const Objective& slo, const Servers& held, double row_price,
           double pressure);

  [[nodiscard]] Verdict Judge(const Servers& servers) const;
  // The shortfall at the time ahead alone, as for what a sudden loss would leave.
  [[nodiscard]] double ShortfallOf(const Servers& servers) const;
  // The rate, in rows a second, that there must be room for if there is to be no shortfall.
  [[nodiscard]] double Required() const;
  // No rate above this is expected.
  [[nodiscard]] double highest() const { return highest_; }

 private:
  // How much of one of the forecast's two times may be missed, and how much the held servers would miss.
  struct Stakes {
    const RateHistogram* rates = nullptr;
    double planned = 0;  // Rates above this are too rare to be worth a node at any price.
    double allowed = 0;
    double missed_if_held = 0;

    [[nodiscard]] double Shortfall(const Overflow& overflow) const {
      return std::max(0.0, overflow.Of(*rates, planned) - allowed);
    }
  };

  Stakes ahead_;
  Stakes meanwhile_;
  double held_ = 0;
  double highest_ = 0;
  double price_ = 0;  // Of one row.
};

}  // namespace spillway
