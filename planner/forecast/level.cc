#include "planner/forecast/level.h"

#include <algorithm>
#include <cmath>

namespace spillway {

void Level::Add(int64_t minute, const Minute& traffic, int lead, double rows_per_request, Surges& surges) {
  if (minute - std::exchange(latest_, minute) > tuning::kLongestGapBridged) {
    tracker_.Restart();
    shift_.reset();
    rates_.clear();
  }
  // A fading mean would never reach zero.
  silent_minutes_ = traffic.mean > 0 ? 0 : silent_minutes_ + 1;
  if (silent_minutes_ == tuning::kMinutesUntilStopped) tracker_.Restart();
  const bool is_ordinary = bursts_.Add(traffic);
  const Reading reading{.rate = is_ordinary ? traffic.mean : traffic.Calm(),
                        .rows_per_request = rows_per_request};
  if (HasComeBack(reading)) {
    const bool was_a_dip = !risen_at();
    if (was_a_dip) surges.Add(minute, tracker_.Expected(0), traffic.peak);
    tracker_ = std::move(shift_.value().before);
    shift_.reset();
  } else if (is_known() && !Fits(tracker_, reading)) {
    if (!shift_) shift_ = {.onset = minute, .before = tracker_};
    tracker_.Restart();
  }

  if (!rates_.empty())
    jitter_ += ((std::pow(reading.rate - rates_.back(), 2) / 2) - jitter_) / tuning::kJitterMemory;
  rates_.push_back(reading.rate);
  if (rates_.size() > tuning::kRiseMinutes.back()) rates_.pop_front();
  steady_rise_ = SteadyRise(lead, rows_per_request);
  const std::optional<double> surprise = tracker_.Add({.rate = reading.rate,
                                                       .rows_per_request = rows_per_request,
                                                       .lead = lead,
                                                       .season = seasons_.FactorAt(minute),
                                                       .least_ahead = steady_rise_});
  if (surprise && !shift_) seasons_.Add(minute, *surprise);

  if (risen_at()) {
    surges.Add(minute, shift_.value().before.Expected(0), traffic.peak);
  } else if (!is_ordinary) {
    surges.Add(minute, tracker_.Expected(0), traffic.peak);
  }
  if (shift_ && minute - shift_->onset >= std::max(tuning::kLongestShift, lead)) shift_.reset();
}

Level::Estimate Level::Expect(int lead, const std::optional<Reading>& latest) const {
  const bool is_back = latest && !Fits(tracker_, *latest) && HasComeBack(*latest);
  const Tracker& tracker = is_back ? shift_.value().before : tracker_;
  const double now = tracker.Expected(1);
  double ahead = tracker.Expected(lead) * (shift_ ? 1 : seasons_.FactorAt(latest_ + lead));
  if (!is_back) ahead = std::max(ahead, steady_rise_);
  Estimate estimate{.ahead = ahead, .meanwhile = std::max(now, ahead), .calm = ahead};

  if (latest && !Fits(tracker, *latest)) {
    estimate.ahead = latest->rate > now ? std::max(ahead, latest->rate) : latest->rate;
    estimate.meanwhile = risen_at() ? estimate.ahead : std::max(estimate.meanwhile, estimate.ahead);
  }
  if (shift_) {
    const double before = shift_->before.Expected(0);
    estimate.calm = std::min(estimate.calm, before);
    // A node that is given up takes a start-up to get back, so a fall is doubted for at least that long.
    const double startup = lead - 1;
    const double doubted =
        std::max(startup, std::min(tuning::kStartupsDoubted * startup, tuning::kLongestPause));
    if (static_cast<double>(latest_ + 1 - shift_->onset) < doubted)
      estimate.meanwhile = std::max(estimate.meanwhile, before);
  }
  estimate.calm = std::min(estimate.calm, estimate.ahead);
  return estimate;
}

double Level::HighestUsual(double rate, double seconds, double rows_per_request) const {
  return rate + (tuning::kSurprise * std::sqrt(tracker_.VarianceOf(rate, seconds, rows_per_request))) +
         bursts_.HeightAbove(rate);
}

std::optional<int64_t> Level::risen_at() const {
  if (!shift_ || tracker_.Expected(0) <= shift_->before.Expected(0)) return std::nullopt;
  return shift_->onset;
}

// Whether `reading` is no surprise to `tracker`.
bool Level::Fits(const Tracker& tracker, const Reading& reading) const {
  const double expected = tracker.Expected(1);
  // A reading of less than a minute may have fallen in a burst, or between two.
  const double leeway =
      bursts_.HeightAbove(expected) * (1 - (reading.seconds / 60)) / std::sqrt(reading.seconds);
  const double off = std::abs(reading.rate - expected) - leeway;
  // A fall is judged by the ratio, as a rise is, or noisy traffic could never fall by enough.
  const double scale = reading.rate < expected ? std::sqrt(expected * reading.rate) : expected;
  const double error = tracker.ErrorAt(expected);
  const double variance = tracker.VarianceOf(expected, reading.seconds, reading.rows_per_request) -
                          (error * error * ((expected * expected) - (scale * scale)));
  return off <= tuning::kSurprise * std::sqrt(variance);
}

bool Level::HasComeBack(const Reading& reading) const {
  return shift_ && Fits(shift_->before, reading) &&
         std::abs(reading.rate - shift_->before.Expected(1)) < std::abs(reading.rate - tracker_.Expected(1));
}

// Where the last minutes lead, if they lie close to a rising line, and zero otherwise. A single step does
// not. The tracker would take a start-up to find that its own lines are right.
double Level::SteadyRise(int lead, double rows_per_request) const {
  double furthest = 0;
  for (const size_t minutes : tuning::kRiseMinutes) {
    if (minutes > rates_.size()) break;
    const auto count = static_cast<double>(minutes);
    double sum = 0;
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < minutes; ++i) {
      const double rate = rates_[rates_.size() - minutes + i];
      sum += rate;
      squares += rate * rate;
      products += rate * (static_cast<double>(i) - ((count - 1) / 2));
    }
    const double slope = products / (count * ((count * count) - 1) / 12);
    const double mean = sum / count;
    const bool is_straight = slope * products >= tuning::kStraightRise * (squares - (sum * mean));
    const double noise =
        std::hypot(tuning::kLeastError * mean, std::sqrt(std::max(jitter_, mean * rows_per_request / 60)));
    const bool is_more_than_chance = slope * count > tuning::kRiseOverJitter * noise;
    if (!is_straight || !is_more_than_chance) continue;
    // The start or the end of a surge is steep in only one half, so the line is no steeper than either half.
    const size_t half = (minutes - 1) / 2;
    const size_t first = rates_.size() - minutes;
    const double slower =
        std::min(rates_[first + half] - rates_[first], rates_.back() - rates_[rates_.size() - 1 - half]);
    furthest =
        mean + (slope * (count - 1) / 2) + (std::min(slope, slower / static_cast<double>(half)) * lead);
  }
  return furthest;
}

}  // namespace spillway
