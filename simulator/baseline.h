#pragma once

#include <optional>

#include "simulator/policy.h"
#include "simulator/scaler.h"

namespace spillway::simulator {

// What a baseline may run for one service: one option at a time, and at most one endpoint.
class Stock {
 public:
  Stock(const Scenario& scenario, size_t service);

  struct Item {
    Option option;
    double capacity = 0;  // Of one replica.
    Seconds patience{};   // How long a request can wait for one and be in time.
    double node_price_per_hour = 0;
    int most = 0;

    [[nodiscard]] double PricePerHour(int replicas) const {
      return node_price_per_hour * std::ceil(1.0 * replicas / option.per_node);
    }
  };

  // Those that are in time, and accurate enough to serve every request.
  std::vector<Item> items;
  std::optional<Ratings::Endpoint> endpoint;  // The cheapest such.
};

std::unique_ptr<Policy> MakeBaselinePolicy(const Stock& stock, const Setting& setting);

}  // namespace spillway::simulator
