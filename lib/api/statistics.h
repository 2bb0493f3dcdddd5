#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/comparison.h"
#include "lib/api/json.h"
#include "lib/api/performance_model.h"
#include "lib/api/spending.h"
#include "lib/api/tokens.h"
#include "lib/api/units.h"

namespace spillway {

// One second of traffic at a gateway, not counting bulk requests.
struct Traffic {
  double rows = 0;      // Rows that arrived and that a server would accept.
  double finished = 0;  // Requests that were answered or refused.
  double missed = 0;    // Finished requests that were late, failed or refused.
  double spilled = 0;   // Finished requests that an endpoint answered.
  double cost = 0;      // The cost of calls to endpoints, in dollars.
  double errors = 0;    // Missed requests that a back end failed.
  double rejected = 0;  // Missed requests that a back end blamed on the request.
  double bound = 0;     // Rows that no endpoint may take, and so need a replica.
  double burst = 0;     // The rows of the second's busiest slice. See SlicesPerSecond.
  // For a language model: the answers whose tokens were counted, and those tokens.
  double answers = 0;
  double input_tokens = 0;
  double cached_tokens = 0;
  double output_tokens = 0;
  double input_squares = 0;  // The sum of the squares of the inputs, with each in thousands of tokens.

  // The traffic of `count` answers that have `mix`, and the mix of this traffic, which must have answers.
  static Traffic OfAnswers(double count, const TokenMix& mix);
  [[nodiscard]] TokenMix Mix() const;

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
  int times = 0;  // Ejections in a row. Each after the first is a failed trial.

  bool operator==(const Ejection&) const = default;
};

// The kinds of request that replicas were found to answer for anyone (`opened`), and not to (`closed`). See
// OpenKinds for what a kind is.
struct AccessReport {
  std::string revision;  // The revision of the replicas that were observed.
  std::set<uint64_t> opened;
  std::set<uint64_t> closed;

  bool operator==(const AccessReport&) const = default;
};

// What a gateway tells the operator, at /stats?since=UNIX_SECOND.
struct Statistics {
  int64_t first_second = 0;
  std::vector<Traffic> seconds;                                // Whole seconds, with no gaps.
  std::map<std::string, Correction, std::less<>> corrections;  // By name, for back ends that it has called.
  // Recent times at the objective's percentile. See Timing.
  Seconds latency{};
  Seconds per_token{};
  double bytes_per_row = 0;
  double rows_per_request = 0;   // Like the bytes, zero if no request has come lately.
  double mergeable = 1;          // The share of rows in requests that may be merged.
  double dispatching_cores = 0;  // The processor time that dispatchers have lately used, for each second.
  double in_sequences = 0;       // The share of rows in sequences of stateful requests.
  bool at_cost_limit = false;
  bool needs_replica = false;    // Requests that no endpoint may take need a replica.
  bool keys_unreadable = false;  // The Secret of `gateway.apiKeys` cannot be read.
  Spending spending;
  AccessReport access;
  Comparison comparison;
  std::map<std::string, Trouble, std::less<>> troubles;  // By name, for back ends that have any.
  std::map<std::string, Ejection, std::less<>> ejected;  // By address.
  // The addresses of the replicas that have, or may yet be sent, a call. Absent if that is not known.
  std::optional<std::set<std::string>> in_use;

  // The Unix second after the last one in `seconds`.
  [[nodiscard]] int64_t end() const { return first_second + std::ssize(seconds); }
  bool operator==(const Statistics&) const = default;
};

// The whole service's statistics from those of its gateways, up to the last second that all have finished.
Statistics Combine(const std::vector<Statistics>& gateways);

Result<Statistics> ParseStatistics(const Json& statistics);
Json ToJson(const Statistics& statistics);

}  // namespace spillway
