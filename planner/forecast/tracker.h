#pragma once

#include <array>
#include <deque>
#include <optional>

#include "planner/forecast/tuning.h"

namespace spillway {

// Follows the level and trend of traffic, a minute at a time, and learns how far to trust itself.
//
// No one memory suits all traffic: noise calls for a long one, and a surge for a short one. So it keeps a
// mean and a straight line for each of several memories, and weighs these guesses by how well each has lately
// foreseen the rate one start-up ahead.
class Tracker {
 public:
  // The next minute, and what to judge it by.
  struct Sample {
    double rate = 0;
    double rows_per_request = 1;
    int lead = 1;            // How many minutes ahead forecasts are needed.
    double season = 1;       // What the calendar multiplied this minute's forecast by.
    double least_ahead = 0;  // The forecast for `lead` minutes on is raised to this.
  };

  Tracker();

  // Takes in the next minute. If that had been forecast, returns how far above the forecast it came, as a
  // part of it, and leaving the calendar out.
  std::optional<double> Add(const Sample& sample);
  // Forgets the level and the trend, but not what it has learnt of its guesses and its error.
  void Restart();

  [[nodiscard]] bool has_level() const { return age_ > 0; }
  // The rate to expect `ahead` minutes after the latest.
  [[nodiscard]] double Expected(double ahead) const;
  // The standard deviation of what comes around a forecast of `rate`, as a part of that. It leaves out
  // the chance in how many requests fall in a minute.
  [[nodiscard]] double ErrorAt(double rate) const;
  // The variance of a rate that is measured over `seconds`, where `expected` was forecast.
  [[nodiscard]] double VarianceOf(double expected, double seconds, double rows_per_request) const;

 private:
  static constexpr size_t kGuesses = 2 * tuning::kLevelMemories.size();
  using Guesses = std::array<float, kGuesses>;

  // A least-squares line through the minutes, in which older ones fade. Time counts back from the latest.
  struct Line {
    void Add(double rate, double memory);
    [[nodiscard]] double Mean() const { return rates / weight; }
    [[nodiscard]] double At(double ahead) const;

    double weight = 0;
    double times = 0;
    double squared_times = 0;
    double rates = 0;
    double timed_rates = 0;
  };
  // A forecast whose minute has not come yet.
  struct Pending {
    int due = 0;  // As a value of `age_`.
    Guesses guesses{};
    double least = 0;
  };

  [[nodiscard]] Guesses Guess(double ahead) const;
  [[nodiscard]] double Blend(const Guesses& guesses) const;
  std::optional<double> Judge(const Pending& forecast, const Sample& sample);
  void Reweigh();

  int age_ = 0;  // Minutes since the last restart.
  std::array<Line, tuning::kLevelMemories.size()> lines_;
  std::deque<Pending> pending_;
  std::array<double, kGuesses> losses_{};
  std::array<double, kGuesses> weights_{};
  double squared_error_ = tuning::kErrorAtFirst * tuning::kErrorAtFirst;
  double error_rate_ = 0;  // The rate at which `squared_error_` holds. Zero until there has been traffic.
  double evidence_ = tuning::kMinutesAtFirst;  // The minutes that `squared_error_` rests on.
};

}  // namespace spillway
