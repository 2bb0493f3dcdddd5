#include "lib/report/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "lib/api/units.h"

namespace spillway {
namespace {

constexpr int kBarWidth = 20;

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() { Erase(); }

void ProgressBar::Show(double done, std::string_view detail) {
  if (!on_terminal_) return;
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  done = std::clamp(done, 0.0, 1.0);
  if (done_at_start_ < 0) {
    done_at_start_ = done;
    start_ = now;
    next_draw_ = now + 1s;
  }
  if (now < next_draw_) return;
  next_draw_ = now + 100ms;

  std::string line = std::format("[{:<{}}] {:3.0f}%", std::string(static_cast<size_t>(done * kBarWidth), '#'),
                                 kBarWidth, 100 * done);
  if (done > done_at_start_) {
    const auto left =
        std::chrono::ceil<std::chrono::seconds>(Seconds(now - start_) * (1 - done) / (done - done_at_start_));
    line += std::format("  {}:{:02} left", left / 1min, (left % 1min).count());
  }
  line.append("  ").append(detail);
  std::cerr << '\r' << line.substr(0, TerminalWidth() - 1) << "\x1b[K" << std::flush;
  drawn_ = true;
}

void ProgressBar::Say(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  Erase();
  std::cerr << line << '\n';
}

void ProgressBar::Erase() {
  if (drawn_) std::cerr << "\r\x1b[K" << std::flush;
  drawn_ = false;
}

}  // namespace spillway
