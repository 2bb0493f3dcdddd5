#include "planner/forecast/outlook.h"

#include <algorithm>

#include "planner/tuning.h"

namespace spillway {
namespace {

Band BandOf(const RateHistogram& rates) {
  return {.low = rates.PassedFor(1 - Band::kOutside),
          .middle = rates.PassedFor(0.5),
          .high = rates.PassedFor(Band::kOutside)};
}

}  // namespace

void Outlook::Recall(TrafficHistory history) {
  history_ = std::move(history);
  forecaster_.Unlearn();
}

void Outlook::Update(const Statistics& statistics, const Terms& terms, TimePoint now) {
  // Seconds from a gateway whose clock is far ahead would push the real weeks out of the history.
  const int64_t end = std::min(statistics.end(), SecondOf(now + tuning::kMostClockSkew));
  for (int64_t second = std::max(next_second_, statistics.first_second); second < end;
       next_second_ = ++second) {
    const Traffic& traffic = statistics.seconds[second - statistics.first_second];
    history_.Count(second, traffic, terms.node_cost_per_hour / kSecondsPerHour);
    recorder_.Add(second, traffic, terms, history_);
    forecaster_.Add(second, traffic, terms);
    allowance_.Add(second, traffic, terms.slo);
  }
  allowance_.Total(history_, terms.slo);
  forecaster_.Learn(history_, terms);
  const auto announced_from = [&](TimePoint from) {
    return AnnouncedFor(terms.schedule, from, now + terms.lead).requests_per_second * terms.rows_per_request;
  };
  forecaster_.Update(history_, terms,
                     {.ahead = announced_from(now + terms.lead), .meanwhile = announced_from(now)}, now);

  awaited_.emplace_back(now + terms.lead, BandOf(forecast().ahead));
  for (; awaited_.front().first <= now; awaited_.pop_front()) due_ = awaited_.front().second;
}

std::optional<Prospect> Outlook::Describe() const {
  if (awaited_.empty()) return std::nullopt;
  return Prospect{.lead = forecast().lead,
                  .ahead = awaited_.back().second,
                  .due = due_,
                  .came = forecaster_.latest(),
                  .surge_period = forecast().surge_period,
                  .is_announced = forecast().is_announced,
                  .allowance_left = allowance_.Left(),
                  .history = 1min * (history_.end() - history_.first())};
}

}  // namespace spillway
