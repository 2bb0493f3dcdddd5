#pragma once

#include <array>
#include <compare>
#include <optional>
#include <vector>

#include "lib/api/inference_service.h"
#include "planner/forecast/demand.h"
#include "planner/market/market.h"

namespace spillway {

// An option as it stands now, in the numbers that decide.
struct Candidate {
  size_t pool = 0;  // In CostModel::offers.
  int per_node = 1;
  double capacity = 0;  // Rows a second for each replica; zero if it may not be used.
  double accuracy = 0;
  Seconds lead{};
  Seconds batch_time{};  // Of a full batch.
  Seconds patience{};    // How long a request can wait for it.
};

// An endpoint, likewise.
struct EndpointOffer {
  double capacity = 0;
  double accuracy = 0;
  double price_per_row = 0;
};

// The replicas of a service. Two kinds cover what pays: a remainder too small for another large replica, a
// lighter variant within a mean accuracy, and a second pool beyond a full one.
struct Fleet {
  struct Part {
    size_t candidate = 0;
    int replicas = 0;  // Zero if the part is unused.
    bool operator==(const Part&) const = default;
  };
  std::array<Part, 2> parts;

  [[nodiscard]] int replicas() const { return parts[0].replicas + parts[1].replicas; }
  [[nodiscard]] int ReplicasOf(size_t candidate) const;
  bool operator==(const Fleet&) const = default;
};

// How good a fleet is. Less is better, and each member outranks all that follow it.
struct Score {
  double violation = 0;   // Of the service's limits and the pools' sizes.
  double shortfall = 0;   // Capacity that the objective needs and does not have.
  double cost = 0;        // Dollars an hour.
  double spill_cost = 0;  // The part of that which is for calls.

  auto operator<=>(const Score&) const = default;
};

// All that bears on the choice of a fleet, but for the traffic.
struct CostModel {
  std::vector<Candidate> candidates;
  std::vector<NodeOffer> offers;
  std::vector<EndpointOffer> endpoints;  // Cheapest first.
  std::optional<double> mean_accuracy;
  double best_accuracy = 0;
  double accuracy_worth =
      0;                // Dollars an hour for one more unit of it in every answer. It only breaks near ties.
  Limits limits;        // The cost limit is what is left for nodes.
  double required = 0;  // Rows a second that nodes and endpoints together must be able to take.
  double required_on_nodes = 0;
  double rows_per_request = 1;

  // Rows a second on nodes.
  [[nodiscard]] double Capacity(const Fleet& fleet) const;
  [[nodiscard]] double NodePrice(const Fleet& fleet) const;
  // The service's part of the hourly bill: for its nodes, and for those and the spill of `traffic`.
  [[nodiscard]] double NodeBill(const Fleet& fleet) const;
  [[nodiscard]] double Bill(const Fleet& fleet, const RateHistogram& traffic) const;
  [[nodiscard]] bool Affords(const Fleet& fleet) const;
  // How long the newest of its nodes is billed for, whatever happens.
  [[nodiscard]] Seconds MinimumBilled(const Fleet& fleet) const;
  // Dollars an hour while the endpoints take `rate`.
  [[nodiscard]] double SpillPrice(double rate) const;
  // Scores a move from `current` to `fleet` for `traffic`, with start-ups spread over `horizon`.
  [[nodiscard]] Score Evaluate(const Fleet& fleet, const Fleet& current, const RateHistogram& traffic,
                               Seconds horizon) const;
};

}  // namespace spillway
