#pragma once

#include "planner/search/paper_fleets.h"
#include "planner/search/search_input.h"
#include "planner/search/warm_pool.h"

namespace spillway {

// Keeps the fleet that a service should have, and searches for a better one as traffic comes in.
class FleetChooser {
 public:
  // Carries the fleet over from the configuration `before` to `after`. The first call takes the fleet from
  // `running`. Resets `demand` if the objective or the start-up time has changed.
  void Configure(const ServiceConfig& before, const ServiceConfig& after, const Plan& running,
                 Demand& demand);

  // Adds the seconds of `statistics` that are new to `demand`, and searches after every few of them. Leaves
  // the price of misses in `input`. Returns false, and does nothing, if no second is new.
  bool Follow(const Statistics& statistics, Demand& demand, double bound_rate, SearchInput& input);
  // For a decision with no new traffic. Keeps the fleet, unless it has lost some of its `running` replicas to
  // an edit, or is outside its limits.
  void Keep(const SearchInput& input, int running, const Demand& demand);
  // Goes back to the fleet `before` if another service has taken the room since the search began. The caller
  // has the market's turn.
  void Confirm(SearchInput& input, const Market& market, const Fleet& before, const Demand& demand);
  void Override(const Fleet& fleet) { papers_.Override(fleet); }

  [[nodiscard]] const Fleet& fleet() const { return papers_.fleet(); }
  // The index of the demand's window that the fleet was chosen for.
  [[nodiscard]] size_t window() const { return papers_.leader(); }
  // Whether the fleet was chosen for the forecast alone, and for none of the windows.
  [[nodiscard]] bool follows_forecast() const { return follows_forecast_; }
  [[nodiscard]] const WarmPool& warm_pool() const { return warm_pool_; }
  // The first second of statistics that Follow has not seen.
  [[nodiscard]] int64_t since() const { return since_; }

 private:
  PaperFleets papers_;
  WarmPool warm_pool_;
  int64_t since_ = 0;
  bool follows_forecast_ = false;
};

// How often a service with this demand decides.
Seconds DecisionInterval(const Demand& demand);

}  // namespace spillway
