#pragma once

#include <array>
#include <compare>
#include <optional>
#include <vector>

#include "lib/api/inference_service.h"
#include "planner/market/market.h"
#include "planner/search/miss_risk.h"

namespace spillway {

// One of the catalog's options, reduced to the numbers that the search compares.
struct Candidate {
  size_t pool = 0;  // In CostModel::offers.
  int per_node = 1;
  double capacity = 0;  // Rows a second for each replica; zero if it may not be used.
  double accuracy = 0;
  Seconds lead{};        // From ordering a node to a Ready replica.
  Seconds batch_time{};  // The mean time of a full batch.
  Seconds patience{};    // How long a request can wait for a slot and still be in time.
};

// What an endpoint can take of the rows that nodes leave, and at what price.
struct EndpointOffer {
  double capacity = 0;  // Rows a second.
  double accuracy = 0;
  double price_per_row = 0;
};

// The replicas of a service, of at most two kinds. Two are enough for the mixes that save money: a
// remainder too small for another large replica, a lighter variant within a mean accuracy, and a second
// pool beyond a full one.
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
  double violation = 0;   // How far the fleet is outside the service's limits and the pools' sizes.
  double shortfall = 0;   // Rows a second that must be served in time and would not be.
  double cost = 0;        // Dollars an hour, with misses at their price.
  double spill_cost = 0;  // The part of `cost` that is for calls to endpoints.

  auto operator<=>(const Score&) const = default;
};

// Scores any fleet for given traffic. It holds all else that bears on the choice: what could run, the prices,
// and the constraints.
struct CostModel {
  std::vector<Candidate> candidates;
  std::vector<NodeOffer> offers;
  std::vector<EndpointOffer> endpoints;  // Cheapest first.
  std::optional<double> mean_accuracy;
  double best_accuracy = 0;
  // Dollars an hour for one more unit of accuracy in every answer. It only breaks near ties.
  double accuracy_worth = 0;
  Limits limits;  // The service's limits, with the cost limit cut to what is left for nodes.
  MissRisk risk;  // Of the rows that neither nodes nor endpoints take.

  double required_on_nodes = 0;  // Rows a second that nodes alone must be able to take.
  double rows_per_request = 1;

  // The rows a second that the fleet's replicas can take.
  [[nodiscard]] double Capacity(const Fleet& fleet) const;
  // The fleet and the endpoints, as one queue.
  [[nodiscard]] Servers ServersOf(const Fleet& fleet) const;
  // The hourly price of the fleet's nodes, for comparing fleets. See NodeOffer::Price.
  [[nodiscard]] double NodePrice(const Fleet& fleet) const;
  // The service's part of the hourly bill. NodeBill covers its nodes, and Bill adds the spill of `traffic`.
  [[nodiscard]] double NodeBill(const Fleet& fleet) const;
  [[nodiscard]] double Bill(const Fleet& fleet, const RateHistogram& traffic) const;
  // Whether the fleet's nodes are within the cost limit.
  [[nodiscard]] bool Affords(const Fleet& fleet) const;
  // How long the newest of its nodes is billed for, whatever happens.
  [[nodiscard]] Seconds MinimumBilled(const Fleet& fleet) const;
  // Dollars an hour while the endpoints take `rate`.
  [[nodiscard]] double SpillPrice(double rate) const;
  // Scores a move from `current` to `fleet`, with the spill of `traffic` and start-ups spread over `horizon`.
  [[nodiscard]] Score Evaluate(const Fleet& fleet, const Fleet& current, const RateHistogram& traffic,
                               Seconds horizon) const;
};

}  // namespace spillway
