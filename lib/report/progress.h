#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace spillway {

// A bar with the time left, on standard error. It appears only on a terminal and only once the work has taken
// a second, and is erased when destroyed. Safe to use from several threads.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // `done` is from 0 to 1. The time left follows from the pace since the first call. Redraws ten times a
  // second at most.
  void Show(double done, std::string_view detail = "");
  // Prints a line that stays, on a terminal or not.
  void Say(std::string_view line);

 private:
  using Clock = std::chrono::steady_clock;

  void Erase();

  std::mutex mutex_;
  bool on_terminal_;
  bool drawn_ = false;
  double done_at_start_ = -1;
  Clock::time_point start_;
  Clock::time_point next_draw_;
};

}  // namespace spillway
