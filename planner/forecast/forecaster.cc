#include "planner/forecast/forecaster.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// A slice of a distribution: its mean, in standard deviations, and its share of the whole.
struct Slice {
  double deviations = 0;
  double share = 0;
};

// The errors of forecasts have heavy tails. This is Student's t distribution with four degrees of freedom.
constexpr std::array<Slice, 16> kErrors = {{{-2.67, 0.03},
                                            {-1.38, 0.07},
                                            {-0.77, 0.15},
                                            {-0.35, 0.15},
                                            {-0.05, 0.15},
                                            {0.22, 0.13},
                                            {0.48, 0.1},
                                            {0.73, 0.08},
                                            {1.03, 0.06},
                                            {1.38, 0.035},
                                            {1.75, 0.02},
                                            {2.19, 0.013},
                                            {2.81, 0.007},
                                            {3.64, 0.003},
                                            {4.89, 0.0015},
                                            {8.19, 0.0005}}};

// A decision comes half a minute after the last whole minute, whose middle was half a minute before that.
int MinutesAhead(Seconds lead) { return 1 + static_cast<int>(std::lround(lead / 1min)); }

double MeanExcess(const Surges::Threat& threat) {
  double rate = 0;
  for (const Spell& spell : threat.spells) rate += spell.rate * spell.share;
  return rate;
}

}  // namespace

void Forecaster::Learn(const TrafficHistory& history, const Terms& terms) {
  for (int64_t minute = std::max(learnt_until_, history.first()); minute < history.end(); ++minute) {
    if (const std::optional<Minute> traffic = history.At(minute))
      level_.Add(minute, *traffic, MinutesAhead(terms.lead), terms.rows_per_request, surges_);
  }
  learnt_until_ = history.end();
}

void Forecaster::Add(int64_t second, const Traffic& traffic, const Grain& grain) {
  if (second != std::exchange(next_second_, second + 1)) last_seconds_.Clear();
  last_seconds_.Add(traffic, grain);
}

void Forecaster::Unlearn() {
  level_ = {};
  surges_ = {};
  learnt_until_ = 0;
  grounds_ = {};
}

Level::Estimate Forecaster::EstimateLevel(const Terms& terms) const {
  const auto span = static_cast<size_t>(
      std::clamp<Seconds>(terms.lead * tuning::kSpanPerLead, tuning::kShortestSpan, tuning::kLongestSpan)
          .count());
  const std::optional<double> sustained = last_seconds_.Sustained(span);
  if (!level_.is_known() || MinuteOf(next_second_) - learnt_until_ > tuning::kLongestGapBridged) {
    const double rate = std::max(last_seconds_.Mean(), sustained.value_or(0));
    return {.ahead = rate, .meanwhile = rate, .calm = rate};
  }
  if (!sustained) return level_.Expect(MinutesAhead(terms.lead), std::nullopt);
  return level_.Expect(MinutesAhead(terms.lead), Level::Reading{.rate = *sustained,
                                                                .seconds = static_cast<double>(span),
                                                                .rows_per_request = terms.rows_per_request});
}

void Forecaster::Update(const TrafficHistory& history, const Terms& terms, const Level::Estimate& announced,
                        TimePoint now) {
  Level::Estimate level = EstimateLevel(terms);
  // Nothing is ordered for traffic that has stopped, though it takes longer to be sure that it has.
  const double calm_rows = level_.bursts().Divide(level.ahead).back().rate * last_seconds_.Silence();
  if (calm_rows > tuning::kSilenceNoticed * terms.rows_per_request) level.ahead = 0;
  const double usual_burst =
      level_.HighestUsual(level.meanwhile, std::min<double>(terms.slo.Usable().count(), terms.EvenedOver()),
                          terms.rows_per_request);
  const Spell repeated = last_seconds_.Repeated(usual_burst).value_or(Spell());
  forecast_.lead = terms.lead;
  forecast_.is_announced = announced.meanwhile > level.meanwhile;
  level.ahead = std::max(level.ahead, announced.ahead);
  level.meanwhile = std::max(level.meanwhile, announced.meanwhile);
  const Grounds grounds{.learnt_until = learnt_until_,
                        .minute = MinuteOf(now),
                        .target = MinuteOf(now + terms.lead),
                        .level = level,
                        .repeated_rate = repeated.rate,
                        .repeated_share = repeated.share};
  if (std::exchange(grounds_, grounds) == grounds) return;

  // A surge that should have begun by now and has not is no threat. One that has begun may go as others did.
  const int64_t from = std::min(grounds.minute, level_.risen_at().value_or(grounds.minute));
  Surges::Threat threat;
  Surges::Threat worst;
  for (int64_t minute = grounds.minute; minute <= grounds.target; ++minute) {
    threat = surges_.ThreatAt(minute, from, history);
    if (MeanExcess(threat) >= MeanExcess(worst)) worst = threat;
  }
  forecast_.surprise_rows =
      surges_.RowsTakenBySurprise(static_cast<int>(grounds.target - grounds.minute), history);
  forecast_.surge_period = 1min * worst.period;
  forecast_.ahead = Distribution(level.ahead, threat);
  forecast_.meanwhile = Distribution(level.meanwhile, worst);
}

RateHistogram Forecaster::Distribution(double mean, const Surges::Threat& threat) const {
  RateHistogram rates;
  const auto add = [&](const Spell& spell, double deviation) {
    for (const Slice& error : kErrors)
      rates.Add(spell.rate * std::max(0.0, 1 + (deviation * error.deviations)), spell.share * error.share);
  };
  add({.rate = grounds_.repeated_rate, .share = grounds_.repeated_share}, tuning::kSurgeError);
  double calm_share = 1 - grounds_.repeated_share;
  for (const Spell& surge : threat.spells) {
    if (grounds_.level.calm + surge.rate <= mean) continue;
    add({.rate = grounds_.level.calm + surge.rate, .share = surge.share}, tuning::kSurgeError);
    calm_share -= surge.share;
  }
  for (const Spell& spell : level_.bursts().Divide(mean)) {
    add({.rate = spell.rate, .share = std::max(calm_share, tuning::kLeastCalmShare) * spell.share},
        level_.ErrorAt(spell.rate));
  }
  rates.Total();
  return rates;
}

}  // namespace spillway
