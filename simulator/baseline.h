#pragma once

#include <optional>

#include "simulator/policy.h"
#include "simulator/scaler.h"

namespace spillway::simulator {

// What a baseline may run for one service: one option at a time, and at most one endpoint.
class Stock {
 public:
  Stock(const Scenario& scenario, size_t service);
  // `requests` gives the size of the service's requests.
  Stock(const InferenceService& spec, const Manifests& manifests, const GatewayReports& requests);

  // One option, with its capacity, its price and the most replicas that it may have.
  struct Item {
    Option option;
    double capacity = 0;  // The rows a second that one replica can take.
    Seconds patience{};   // How long a request can wait for a replica and still be in time.
    double node_price_per_hour = 0;
    int most = 0;

    [[nodiscard]] double PricePerHour(int replicas) const {
      return node_price_per_hour * std::ceil(1.0 * replicas / option.per_node);
    }
  };

  // The options that are in time, and accurate enough to serve every request.
  std::vector<Item> items;
  std::optional<Ratings::Endpoint> endpoint;  // The cheapest endpoint that is in time and accurate enough.
};

std::unique_ptr<Policy> MakeBaselinePolicy(const Stock& stock, const Setting& setting);

}  // namespace spillway::simulator
