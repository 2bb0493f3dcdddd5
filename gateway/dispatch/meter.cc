#include "gateway/dispatch/meter.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spillway {
namespace {

constexpr int64_t kSecondsKept = 3600;
constexpr int64_t kSecondsPerPeriod = 30;
// A call may be this many times quicker than its rows suggest, and still count for all of them.
constexpr double kQuickCall = 2;

}  // namespace

void Meter::Advance(TimePoint now) {
  for (int64_t next = first_second_ + std::ssize(seconds_); next <= SecondOf(now); ++next) {
    // Earlier seconds may have been reported already, so rejected rows are taken back from the last one only.
    Traffic& last = seconds_.back();
    last.rows = std::max(0.0, last.rows - std::exchange(owed_, 0));
    last.bound = std::min(last.bound, last.rows);
    last.burst = std::min(last.burst, last.rows);
    seconds_.push_back({.rows = ahead_.empty() ? 0 : ahead_.front()});
    if (!ahead_.empty()) ahead_.pop_front();
    if (next % kSecondsPerPeriod == 0) previous_ = std::exchange(current_, {});
    if (std::ssize(seconds_) <= kSecondsKept) continue;
    seconds_.pop_front();
    ++first_second_;
  }
}

int Meter::Arrived(const Request& request, int batch_size, bool bound) {
  int rows = request.rows;
  if (rows > batch_size) {
    // Cap at the second largest recent request, so that one outsize request does not set the standard.
    std::array<int, 2> largest{};
    std::ranges::partial_sort_copy(accepted_rows_, largest, std::greater{});
    rows = std::min(rows, std::max(batch_size, largest[1]));
  }
  seconds_.back().rows += rows;
  seconds_.back().bound += bound ? rows : 0;
  bursts_.Add(request.arrived, rows, seconds_.back());
  current_.rows += rows;
  ++current_.requests;
  current_.mergeable_rows += request.merge_key == 0 ? 0 : rows;
  current_.sequence_rows += request.sequence == 0 ? 0 : rows;
  current_.bytes += rows == request.rows ? request.bytes : request.bytes * rows / request.rows;
  return rows;
}

void Meter::Streamed(int rows) {
  seconds_.back().rows += rows;
  seconds_.back().bound += rows;
  current_.rows += rows;
  current_.requests += rows;
}

void Meter::Accepted(const Ticket& ticket, Seconds took, double rows_per_second) {
  const double work = std::min<double>(ticket.rows, std::ceil(kQuickCall * took.count() * rows_per_second));
  accepted_rows_[accepted_++ % accepted_rows_.size()] = static_cast<int>(work);
  if (work <= ticket.counted_rows) return;
  // One request fills one slot, however large it is, so its rows are spread over as long as it took.
  const auto seconds = static_cast<size_t>(std::clamp<double>(std::ceil(took.count()), 1, kSecondsKept));
  ahead_.resize(std::max(ahead_.size(), seconds));
  for (size_t i = 0; i < seconds; ++i)
    ahead_[i] += (work - ticket.counted_rows) / static_cast<double>(seconds);
}

void Meter::Finished(const Timing& timing, const Traffic& request) {
  seconds_.back() += request;
  current_.latency.Add(timing.latency);
  if (timing.per_token == 0s) return;
  if (!current_.per_token) current_.per_token.emplace();
  current_.per_token->Add(timing.per_token);
}

void Meter::Answered(const TokenCounts& tokens) {
  const auto input = static_cast<double>(std::max(1, tokens.input));
  seconds_.back() += Traffic::OfAnswers(
      1, {.input = input, .output = 1.0 * tokens.output, .cached = tokens.cached / input, .spread = 1});
}

Statistics Meter::Report(int64_t since, double percentile) const {
  const int64_t skipped =
      std::clamp<int64_t>(since, first_second_, first_second_ + std::ssize(seconds_) - 1) - first_second_;
  Histogram latency = previous_.latency;
  latency.Add(current_.latency);
  Statistics statistics{.first_second = first_second_ + skipped,
                        .seconds = {seconds_.begin() + skipped, seconds_.end() - 1},
                        .latency = latency.Percentile(percentile)};
  if (previous_.per_token || current_.per_token) {
    Histogram per_token = previous_.per_token.value_or(Histogram());
    if (current_.per_token) per_token.Add(*current_.per_token);
    statistics.per_token = per_token.Percentile(percentile);
  }
  if (const double rows = previous_.rows + current_.rows; rows > 0) {
    statistics.bytes_per_row = (previous_.bytes + current_.bytes) / rows;
    statistics.rows_per_request = rows / (previous_.requests + current_.requests);
    statistics.in_sequences = (previous_.sequence_rows + current_.sequence_rows) / rows;
    statistics.mergeable = (previous_.mergeable_rows + current_.mergeable_rows) / rows;
  }
  return statistics;
}

}  // namespace spillway
