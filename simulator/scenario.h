#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/manifest.h"
#include "lib/workload/trace/lengths.h"
#include "lib/workload/trace/trace.h"

namespace spillway::simulator {

// The most nodes that a pool can have in each period. Any more are lost without notice.
struct Availability {
  Seconds period{};
  std::vector<int> nodes;  // One for each period. The last value holds for all later periods.
};

// Reads {"metadata": {"gap_seconds": 300}, "data": [4, 4, 0]}, the form of SkyPilot's spot traces.
Result<Availability> ReadAvailability(const std::string& path);

// How the simulated world departs from what the resources declare.
struct Hardships {
  double slowdown = 1;                 // Multiplies the time of every batch and token.
  std::optional<double> p99_over_p50;  // If set, overrides the profile's ratio of p99 to p50.
  double boot = 1;                     // Multiplies the start-up of nodes and replicas.
  Seconds drain{};                     // How long a replica keeps its room after it has left routing.
  Seconds gateway_cpu = 40us;   // What a request takes of its dispatcher's processor time, on a slow core.
  std::optional<int> throttle;  // The most instances that any endpoint will run.
  std::set<std::string> barren_pools;  // Pools that accept orders for nodes but never deliver any.
  std::map<std::string, Availability> availability;  // By pool.
};

// The input of a simulation: the resources, the traffic and the hardships.
struct Scenario {
  Manifests manifests;
  std::vector<Trace> traces;  // One for each service.
  std::vector<Trace>
      histories;  // None, or one for each service: the traffic that ends where its trace begins.
  // The time on the services' clocks when the traces begin. The default is a Monday's midnight in UTC.
  TimePoint start = std::chrono::sys_days(std::chrono::year(1970) / 2 / 2);
  double request_bytes = 0;  // The bytes of one request plus its answer.
  Hardships hardships;
  uint64_t seed = 1;
  std::map<size_t, Lengths> lengths;  // For each service that is a language model, by its index.

  int rows_per_request = 1;  // For every service that is not a language model.

  [[nodiscard]] int RowsOf(size_t service) const { return lengths.contains(service) ? 1 : rows_per_request; }
  // The service's name, prefixed by its namespace unless that is the default one.
  [[nodiscard]] std::string NameOf(size_t service) const;
  // The duration of the longest trace.
  [[nodiscard]] Seconds duration() const;
  // A scenario with only this service, which has the pools to itself.
  [[nodiscard]] Scenario Alone(size_t service) const;
  [[nodiscard]] Arrivals Replay(size_t service) const { return traces[service].Replay(seed + service); }
  // The rows that arrive in each second. A language model's are evened out as far as its engines do that.
  [[nodiscard]] std::vector<float> CountBySecond(size_t service) const;
  // The size of the service's requests, if it is a language model.
  [[nodiscard]] std::optional<TokenMix> MixOf(size_t service) const;
  // What each service's gateways cost for the run, at the lowest price per core of any node pool. Services
  // that share a set pay equal parts of it.
  [[nodiscard]] std::vector<double> GatewayCosts() const;
};

// Refuses a scenario with a service that has nothing measured to run on, and says why.
Result<> Check(const Scenario& scenario);

}  // namespace spillway::simulator
