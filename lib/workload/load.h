#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/api/objective.h"
#include "lib/net/http_client.h"
#include "lib/workload/trace/trace.h"

namespace spillway {

// Where requests are posted.
struct Target {
  Url url;
  std::string path;  // Follows the URL's own.
  net::Headers headers;
  Seconds timeout = 30s;
  Objective objective;
};

// What became of one request.
struct Exchange {
  Seconds due{};      // When the request was due, from the start of the replay.
  Seconds latency{};  // Measured from `due`, however late the request was sent.
  size_t sample = 0;
  Result<net::Response> response;
  Timing timing{.latency =
                    latency};  // What the objective judges. It differs from `latency` for a language model.
  std::optional<TokenCounts> tokens;
};

// Sends a trace's requests when they are due, whether or not earlier ones have been answered, so that a slow
// server cannot hide its slowness by holding the client back. While
// `max_connections` calls are under way, the next waits with its clock and its timeout running.
class OpenLoop {
 public:
  using Report = std::function<void(const Exchange&)>;
  // Gives the number of a sample, and its body, for the request that is sent after `sent` others.
  using Bodies = std::function<std::pair<size_t, std::string>(size_t sent)>;

  // Starts once `loop` runs, and stops it after the last exchange.
  OpenLoop(net::EventLoop& loop, Target target, Bodies bodies, Arrivals arrivals, int max_connections,
           Report report);

  [[nodiscard]] Seconds elapsed() const { return loop_.Now() - start_; }
  // The longest that any request was sent after it was due.
  [[nodiscard]] Seconds worst_lag() const { return worst_lag_; }

 private:
  void SendDue();
  void Send(Seconds due);

  net::EventLoop& loop_;
  Target target_;
  Bodies bodies_;
  Arrivals arrivals_;
  int max_connections_;
  Report report_;
  net::HttpClient client_;
  net::Timer timer_;
  TimePoint start_;
  TimePoint next_;
  size_t sent_ = 0;
  int in_flight_ = 0;
  Seconds worst_lag_{};
};

// One line of JSON for the log of a load. docs/traces.md has its fields.
std::string LogLine(const Exchange& exchange, bool with_answer);

}  // namespace spillway
