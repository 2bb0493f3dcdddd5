#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace spillway {

enum class DateOrder : uint8_t { kDayFirst, kMonthFirst };

// The time since the Unix epoch of "2026-03-14T10:00:01.25+01:00", "14.03.2026 10:00",
// "3/14/2026 1:00:01 PM", "[14/Mar/2026:10:00:01 -0700]" and the like. A time without a zone is UTC. `order`
// matters only where the day and the month are both numbers and come before the year.
std::optional<std::chrono::microseconds> ParseDate(std::string_view text, DateOrder order);

}  // namespace spillway
