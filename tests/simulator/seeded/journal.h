#pragma once

#include <format>
#include <iostream>
#include <optional>
#include <string>

#include "lib/api/units.h"

namespace spillway::simulator {

// The first promise that a run has broken and, if it is to be told, all that happens in it.
class Journal {
 public:
  explicit Journal(bool is_told) : is_told_(is_told) {}

  template <typename... Args>
  void Tell(TimePoint now, std::format_string<const Args&...> format, const Args&... args) const {
    if (is_told_) std::cout << Stamp(now, std::format(format, args...)) << '\n';
  }

  template <typename... Args>
  void Require(bool holds, TimePoint now, std::format_string<const Args&...> format, const Args&... args) {
    if (!holds && !breach_) breach_ = Stamp(now, std::format(format, args...));
  }

  [[nodiscard]] const std::optional<std::string>& breach() const { return breach_; }

 private:
  static std::string Stamp(TimePoint now, const std::string& text) {
    return std::format("{:8.2f} s  {}", now.time_since_epoch().count(), text);
  }

  bool is_told_;
  std::optional<std::string> breach_;
};

}  // namespace spillway::simulator
