#pragma once

#include <array>
#include <deque>

#include "gateway/dispatch/request.h"
#include "lib/api/burst_gauge.h"
#include "lib/api/histogram.h"
#include "lib/api/statistics.h"

namespace spillway {

// Keeps the last hour's traffic by the second, so that a new operator finds the history that it needs.
class Meter {
 public:
  explicit Meter(TimePoint now) : first_second_(SecondOf(now)), seconds_(1) {}

  void SetObjective(const Objective& slo) { bursts_.SetObjective(slo); }
  // Starts a new second, if `now` is in one. All other methods count toward the current second.
  void Advance(TimePoint now);

  // Counts an arriving request as demand, and returns the rows counted. Demand is the work that a server
  // would accept, which is known only afterwards, so the count is capped at the usual size of a request or at
  // `batch_size`, whichever is more. `bound` is true if no endpoint may take the request.
  int Arrived(const Request& request, int batch_size = 1, bool bound = false);
  // Counts requests of one row each that can neither merge nor spill.
  void Streamed(int rows);
  // Counts the rows of an answered request that Arrived left out, as far as a call that lasted `took` at
  // `rows_per_second` can have run them.
  void Accepted(const Ticket& ticket, Seconds took, double rows_per_second);
  // Takes back the rows that were counted for `ticket`.
  void Rejected(const Ticket& ticket) { owed_ += ticket.counted_rows; }

  // Counts a finished request. `request` has a 1 in each field that applies to it.
  void Finished(const Timing& timing, const Traffic& request);
  // Counts the tokens of a whole answer.
  void Answered(const TokenCounts& tokens);
  void Spent(double price) { seconds_.back().cost += price; }

  [[nodiscard]] Statistics Report(int64_t since, double percentile) const;

 private:
  // What is known of half a minute.
  struct Period {
    Histogram latency;
    std::optional<Histogram> per_token;
    double rows = 0;
    double requests = 0;
    double mergeable_rows = 0;
    double sequence_rows = 0;
    double bytes = 0;
  };

  int64_t first_second_;
  std::deque<Traffic> seconds_;
  std::array<int, 16> accepted_rows_{};  // A ring of the row counts of the latest answered requests.
  size_t accepted_ = 0;
  std::deque<double> ahead_;  // Rows to count in each of the coming seconds.
  double owed_ = 0;           // Rows to take back.
  BurstGauge bursts_;
  Period current_;
  Period previous_;
};

}  // namespace spillway
