#pragma once

#include <deque>

#include "planner/forecast/bursts.h"

namespace spillway {

// The latest seconds, for noticing a change before the minutes' summaries can.
class LastSeconds {
 public:
  void Add(const Traffic& second, const Grain& grain);
  void Clear() { seconds_.clear(); }

  // The mean rate of the last minute.
  [[nodiscard]] double Mean() const;
  // For how many seconds no row has come.
  [[nodiscard]] double Silence() const;
  // The middle one of the rates of the last three spans, each `span` seconds long. A spike that is shorter
  // than a span hardly moves it. Absent until there are that many seconds.
  [[nodiscard]] std::optional<double> Sustained(size_t span) const;
  // The bursts above the rate `above` that have come and come again, at the height of the second highest.
  [[nodiscard]] std::optional<Spell> Repeated(double above) const;

 private:
  struct Second {
    double rows = 0;
    BurstRate busiest;  // Evened out as far as the objective allows.
  };

  [[nodiscard]] double MeanOf(size_t span, size_t ago) const;

  std::deque<Second> seconds_;
};

}  // namespace spillway
