#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/performance_model.h"
#include "lib/api/spending.h"
#include "lib/api/units.h"

namespace spillway {

// One second at a gateway. Bulk requests are not in it.
struct Traffic {
  double rows = 0;      // That arrived, as far as a server would accept them.
  double finished = 0;  // Requests that were answered or refused.
  double missed = 0;    // Of those, the late, failed and refused.
  double spilled = 0;   // Of those, the ones that an endpoint answered.
  double cost = 0;      // Of calls to endpoints, in dollars.
  double errors = 0;    // Of the missed, those that a back end failed.
  double rejected = 0;  // Of the missed, those that a back end blamed on the request.
  double bound = 0;     // Of the rows, those that no endpoint may take.

  Traffic& operator+=(const Traffic& other);
  Traffic& operator*=(double factor);
  bool operator==(const Traffic&) const = default;
};

// What is wrong with a back end, other than its speed.
struct Trouble {
  double errors = 0;  // The share of its last calls that failed.
  bool secret_unreadable = false;
  bool unmerged = false;  // Its merged answers differ from single ones, or could not be compared with them.

  bool operator==(const Trouble&) const = default;
};

// A replica that gets no traffic, since it does worse than its peers.
struct Ejection {
  std::string group;
  int times = 0;  // In a row: each but the first is a trial that it failed.

  bool operator==(const Ejection&) const = default;
};

// What replicas have shown of whom they answer. OpenKinds describes a kind.
struct AccessReport {
  std::string revision;  // Of those replicas.
  std::set<uint64_t> opened;
  std::set<uint64_t> closed;

  bool operator==(const AccessReport&) const = default;
};

// What a gateway tells the operator, at /stats?since=UNIX_SECOND.
struct Statistics {
  int64_t first_second = 0;
  std::vector<Traffic> seconds;                                // Whole seconds, with no gaps.
  std::map<std::string, Correction, std::less<>> corrections;  // By name, for back ends that it has called.
  Seconds latency{};                                           // At the objective's percentile, of late.
  double bytes_per_row = 0;
  double mergeable = 1;  // The share of rows in requests that may be merged.
  bool at_cost_limit = false;
  bool needs_replica = false;    // For requests that no endpoint may take.
  bool keys_unreadable = false;  // The Secret of `gateway.apiKeys`.
  Spending spending;
  AccessReport access;
  std::map<std::string, Trouble, std::less<>> troubles;  // By name, for back ends that have any.
  std::map<std::string, Ejection, std::less<>> ejected;  // By address.
  // The addresses of the replicas that have, or may yet be sent, a call. Absent if that is not known.
  std::optional<std::set<std::string>> in_use;

  [[nodiscard]] int64_t end() const { return first_second + std::ssize(seconds); }
  bool operator==(const Statistics&) const = default;
};

// The whole service's statistics from those of its gateways, up to the last second that all have finished.
Statistics Combine(const std::vector<Statistics>& gateways);

Result<Statistics> ParseStatistics(const Json& statistics);
Json ToJson(const Statistics& statistics);

}  // namespace spillway
