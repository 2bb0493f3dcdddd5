#include "simulator/hindsight.h"

#include <algorithm>

#include "simulator/baseline.h"

namespace spillway::simulator {
namespace {

// The cheapest way to have reached some number of nodes.
struct Path {
  double cost = 0;
  double spilled = 0;
};

// `per_row` is the price of each row that the nodes cannot take, and may be infinite.
Path CheapestSchedule(const Stock::Item& item, double per_row, const std::vector<float>& counts) {
  const double capacity = item.capacity * item.option.per_node;
  const double price = item.node_price_per_hour / kSecondsPerHour;
  const double start_up = price * item.option.lead.count();
  const int most_nodes = item.most / item.option.per_node;
  const double most = std::min<double>(most_nodes, std::ceil(std::ranges::max(counts) / capacity));
  std::vector<Path> paths(static_cast<size_t>(most) + 1);
  for (const double requests : counts) {
    for (size_t nodes = paths.size() - 1; nodes-- > 0;) {
      if (paths[nodes + 1].cost < paths[nodes].cost) paths[nodes] = paths[nodes + 1];
    }
    for (size_t nodes = 1; nodes < paths.size(); ++nodes) {
      const Path grown{.cost = paths[nodes - 1].cost + start_up, .spilled = paths[nodes - 1].spilled};
      if (grown.cost < paths[nodes].cost) paths[nodes] = grown;
    }
    for (size_t nodes = 0; nodes < paths.size(); ++nodes) {
      const double overflow = std::max(0.0, requests - (static_cast<double>(nodes) * capacity));
      paths[nodes].cost += (static_cast<double>(nodes) * price) + (overflow > 0 ? overflow * per_row : 0);
      paths[nodes].spilled += overflow;
    }
  }
  return std::ranges::min(paths, {}, &Path::cost);
}

}  // namespace

Result<Summary> Hindsight(const Scenario& scenario) {
  Summary summary{.keeps_objectives = true};
  const std::vector<double> gateways = scenario.GatewayCosts();
  for (size_t service = 0; service < scenario.traces.size(); ++service) {
    const Stock stock(scenario, service);
    const std::vector<float> counts = scenario.CountBySecond(service);
    const int64_t requests = scenario.traces[service].requests();
    const double per_row = stock.endpoint ? stock.endpoint->price_per_row : kUnlimited;
    const auto rows = static_cast<double>(requests * scenario.RowsOf(service));
    Path best{.cost = requests == 0 ? 0 : per_row * rows, .spilled = rows};
    for (const Stock::Item& item : stock.items) {
      best = std::ranges::min(best, CheapestSchedule(item, per_row, counts), {}, &Path::cost);
    }
    if (!std::isfinite(best.cost)) {
      return Fail("nothing that {} may run can take its busiest second",
                  scenario.manifests.services[service].name);
    }

    const double calls = best.spilled > 0 ? best.spilled * per_row : 0;
    summary.services.push_back(
        {.requests = requests,
         .in_time = requests,
         .spilled = std::llround(best.spilled / scenario.RowsOf(service)),
         .cost = {.nodes = best.cost - calls, .serverless = calls, .gateway = gateways[service]},
         .keeps_objective = true});
    summary.cost += summary.services.back().cost;
    summary.all.requests = summary.all.in_time += requests;
    summary.all.spilled += summary.services.back().spilled;
  }
  return summary;
}

}  // namespace spillway::simulator
