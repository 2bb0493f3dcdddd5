#include "planner/forecast/tracker.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace spillway {

void Tracker::Line::Add(double rate, double memory) {
  const double kept = memory / (memory + 1);
  // Every earlier minute moves one further back.
  squared_times = kept * (squared_times - (2 * times) + weight);
  timed_rates = kept * (timed_rates - rates);
  times = kept * (times - weight);
  weight = (kept * weight) + 1;
  rates = (kept * rates) + rate;
}

double Tracker::Line::At(double ahead) const {
  const double centre = times / weight;
  const double slope = ((timed_rates / weight) - (centre * Mean())) /
                       ((squared_times / weight) - (centre * centre) + tuning::kSlopeDamping);
  return std::max(0.0, Mean() + (slope * (ahead - centre)));
}

Tracker::Tracker() {
  // Until they have been judged, lines count for less than means.
  std::fill(losses_.begin() + lines_.size(), losses_.end(), tuning::kLineHandicap);
  Reweigh();
}

std::optional<double> Tracker::Add(const Sample& sample) {
  ++age_;
  if (error_rate_ == 0) error_rate_ = sample.rate;
  std::optional<double> surprise;
  for (; !pending_.empty() && pending_.front().due <= age_; pending_.pop_front()) {
    // Silence may be an outage, which says nothing of how well traffic can be foreseen.
    const bool is_outage =
        sample.rate == 0 && Expected(0) * 60 > tuning::kSilenceNoticed * sample.rows_per_request;
    if (pending_.front().due == age_ && !is_outage) surprise = Judge(pending_.front(), sample);
  }
  for (size_t i = 0; i < lines_.size(); ++i) lines_[i].Add(sample.rate, tuning::kLevelMemories[i]);
  pending_.push_back({.due = age_ + sample.lead, .guesses = Guess(sample.lead), .least = sample.least_ahead});
  return surprise;
}

void Tracker::Restart() {
  age_ = 0;
  lines_ = {};
  pending_.clear();
}

double Tracker::Expected(double ahead) const { return has_level() ? Blend(Guess(ahead)) : 0; }

// More callers average each other out, so the error is a smaller part of a higher rate.
double Tracker::ErrorAt(double rate) const {
  const double scale = error_rate_ > 0 && rate > 0 ? std::pow(error_rate_ / rate, tuning::kAveragingOut) : 1;
  return std::clamp(std::sqrt(std::max(0.0, squared_error_)) * scale, tuning::kLeastError,
                    tuning::kMostError);
}

double Tracker::VarianceOf(double expected, double seconds, double rows_per_request) const {
  // One request more than expected is never a surprise, even in silence.
  const double one = rows_per_request / seconds;
  return std::pow(ErrorAt(expected) * expected, 2) + ((expected + one) * one);
}

Tracker::Guesses Tracker::Guess(double ahead) const {
  Guesses guesses{};
  for (size_t i = 0; i < lines_.size(); ++i) {
    guesses[i] = static_cast<float>(lines_[i].Mean());
    guesses[lines_.size() + i] = static_cast<float>(lines_[i].At(ahead));
  }
  return guesses;
}

double Tracker::Blend(const Guesses& guesses) const {
  return std::inner_product(guesses.begin(), guesses.end(), weights_.begin(), 0.0);
}

std::optional<double> Tracker::Judge(const Pending& forecast, const Sample& sample) {
  const Guesses& guesses = forecast.guesses;
  const double plain = std::max(Blend(guesses), forecast.least);
  const double expected = plain * sample.season;
  if (expected * 60 < tuning::kLeastRequestsJudged * sample.rows_per_request) return std::nullopt;
  const double variance = VarianceOf(expected, 60, sample.rows_per_request);
  const auto loss = [&](double guess) {
    return std::min(std::pow(sample.rate - guess, 2) / variance, tuning::kSurprise * tuning::kSurprise);
  };
  for (size_t i = 0; i < kGuesses; ++i)
    losses_[i] += loss(guesses[i] * sample.season) - (losses_[i] / tuning::kGuessMemory);
  Reweigh();

  // The fewer the requests, the more of the variance is chance, and the less the minute says of the error.
  squared_error_ *= std::pow(std::exchange(error_rate_, expected) / expected, 2 * tuning::kAveragingOut);
  const double telling = std::pow(ErrorAt(expected) * expected, 2) / variance;
  const double seen = (loss(expected) - (1 - telling)) * variance / (expected * expected);
  evidence_ = std::min(evidence_ + (telling * telling), tuning::kErrorMemory);
  squared_error_ += (seen - squared_error_) * telling * telling / evidence_;
  return std::clamp((sample.rate / plain) - 1, -1.0, 1.0);
}

void Tracker::Reweigh() {
  const double least = std::ranges::min(losses_);
  for (size_t i = 0; i < kGuesses; ++i)
    weights_[i] = std::exp(tuning::kGuessEagerness * (least - losses_[i]));
  const double sum = std::reduce(weights_.begin(), weights_.end());
  for (double& weight : weights_) weight /= sum;
}

}  // namespace spillway
