#pragma once

#include <optional>

#include "planner/market/node_bill.h"
#include "planner/search/search_input.h"

namespace spillway {

// Keeps a service's books for the cost limit: what its nodes are billed at present, and what they were
// billed in the last hour.
class Ledger {
 public:
  // Call when the cost limit has been lowered.
  void NoteLoweredLimit() { lowered_ = true; }
  // Call before each search. Returns whether the last hour has all but used up the cost limit.
  bool Review(Plan& running, const ServiceConfig& config, const Spending& calls, TimePoint now);

  // Bill and Book require that the caller holds the market's turn.

  // The bill of the nodes that are planned or still being given up.
  const NodeBill& Bill(const Plan& running, const ServiceConfig& config, const Market& market, TimePoint now);
  // Records the claims of `next` in the market, and sets the bill in `next`. Returns the part of that bill
  // which is for its own replicas. Call Bill first.
  double Book(Plan& next, const Plan& running, const SearchInput& input, const Observation& observation,
              Market& market, TimePoint now);

 private:
  void ForgiveExcess(Plan& running, const ServiceConfig& config, const Spending& calls, TimePoint now);

  std::optional<NodeBill> bill_;
  bool lowered_ = false;  // Whether the cost limit was lowered since the last Review.
  // After the limit is lowered, the hourly bill for nodes counts only up to `forgiven_above_` until
  // `forgiven_until_`, by when the nodes that the higher limit bought can have gone.
  double forgiven_above_ = 0;
  TimePoint forgiven_until_;
};

}  // namespace spillway
