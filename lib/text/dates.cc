#include "lib/text/dates.h"

#include <algorithm>
#include <array>
#include <string>

#include "lib/text/text_file.h"

namespace spillway {
namespace {

namespace chrono = std::chrono;

// Takes pieces off the front of a date in lower case.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] size_t DigitsAhead() const {
    return std::ranges::find_if(rest_, [](char c) { return c < '0' || c > '9'; }) - rest_.begin();
  }

  bool Take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void Skip(std::string_view characters) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }
  // Up to `digits` digits, or -1 if there are none.
  int Number(size_t digits) {
    digits = std::min(digits, DigitsAhead());
    int number = digits == 0 ? -1 : 0;
    for (const char digit : rest_.substr(0, digits)) number = (number * 10) + (digit - '0');
    rest_.remove_prefix(digits);
    return number;
  }
  // From 1 for "jan" or "january"; 0 if there is no month's name.
  int MonthName() {
    constexpr std::array kMonths = {"jan", "feb", "mar", "apr", "may", "jun",
                                    "jul", "aug", "sep", "oct", "nov", "dec"};
    for (size_t i = 0; i < kMonths.size(); ++i) {
      if (!Take(kMonths[i])) continue;
      Skip("abcdefghijklmnopqrstuvwxyz");
      return static_cast<int>(i) + 1;
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

std::optional<chrono::sys_days> ReadDay(Scanner& scanner, DateOrder order) {
  const bool year_first = scanner.DigitsAhead() == 4;
  std::array<int, 3> fields{};
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) scanner.Skip("-/., ");
    const bool is_year = year_first ? i == 0 : i == 2;
    if (is_year ? scanner.DigitsAhead() != 4 : scanner.DigitsAhead() > 2) return std::nullopt;
    const int month = scanner.MonthName();
    if (month != 0) order = i == 0 ? DateOrder::kMonthFirst : DateOrder::kDayFirst;
    fields[i] = month != 0 ? month : scanner.Number(4);
  }
  if (!year_first) std::ranges::reverse(fields);
  if (!year_first && order == DateOrder::kMonthFirst) std::swap(fields[1], fields[2]);
  const chrono::year_month_day date = chrono::year(fields[0]) / fields[1] / fields[2];
  return date.ok() ? std::optional<chrono::sys_days>(date) : std::nullopt;
}

std::optional<chrono::microseconds> ReadTimeOfDay(Scanner& scanner) {
  int hour = scanner.Number(2);
  const int minute = scanner.Take(":") ? scanner.Number(2) : -1;
  const int second = scanner.Take(":") ? scanner.Number(2) : 0;
  int micros = 0;
  if (scanner.Take(".") || scanner.Take(",")) {
    for (int place = 100'000; scanner.DigitsAhead() > 0; place /= 10) micros += scanner.Number(1) * place;
  }
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) return std::nullopt;
  scanner.Skip(" ");
  if (scanner.Take("am")) hour %= 12;
  if (scanner.Take("pm")) hour = (hour % 12) + 12;
  return chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second) +
         chrono::microseconds(micros);
}

std::optional<chrono::minutes> ReadZone(Scanner& scanner) {
  const auto skip_utc = [&] {
    scanner.Skip(" ");
    return scanner.Take("z") || scanner.Take("utc") || scanner.Take("gmt");
  };
  skip_utc();
  const bool west = scanner.Take("-");
  if (!west && !scanner.Take("+")) return chrono::minutes(0);
  const int hours = scanner.Number(2);
  scanner.Take(":");
  const int minutes = std::max(0, scanner.Number(2));
  if (hours < 0 || hours > 14 || minutes > 59) return std::nullopt;
  skip_utc();
  return chrono::minutes((hours * 60) + minutes) * (west ? -1 : 1);
}

}  // namespace

std::optional<chrono::microseconds> ParseDate(std::string_view text, DateOrder order) {
  const std::string lower = Lowercase(text);
  Scanner scanner(lower);
  scanner.Take("[");
  const std::optional<chrono::sys_days> day = ReadDay(scanner, order);
  if (!day) return std::nullopt;
  if (scanner.done()) return day->time_since_epoch();
  scanner.Skip("t:,@ ");
  const std::optional<chrono::microseconds> time = ReadTimeOfDay(scanner);
  const std::optional<chrono::minutes> zone = ReadZone(scanner);
  scanner.Take("]");
  if (!time || !zone || !scanner.done()) return std::nullopt;
  return day->time_since_epoch() + *time - *zone;
}

}  // namespace spillway
