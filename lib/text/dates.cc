#include "lib/text/dates.h"

#include <algorithm>
#include <ctime>
#include <string>

#include "lib/text/text_file.h"

namespace spillway {
namespace {

namespace chrono = std::chrono;

void Skip(std::string_view& rest, std::string_view characters) {
  rest.remove_prefix(std::min(rest.find_first_not_of(characters), rest.size()));
}

// Parses the front of `rest` by the first of strptime's `formats` that fits, and removes that part. `rest`
// must be followed by a null character.
std::optional<std::tm> Take(std::string_view& rest, std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::tm fields{};
    const char* const end = strptime(rest.begin(), format, &fields);
    if (end == nullptr) continue;
    rest = {end, rest.end()};
    return fields;
  }
  return std::nullopt;
}

std::optional<chrono::sys_days> TakeDay(std::string_view& rest, DateOrder order) {
  // A space in a format stands for any of these separators, or for none.
  std::string spaced(rest);
  std::ranges::replace_if(spaced, [](char c) { return c == '-' || c == '/' || c == '.' || c == ','; }, ' ');
  // British programs write "Sept", which strptime does not know.
  if (const size_t sept = spaced.find("sept "); sept != std::string::npos) spaced[sept + 3] = ' ';
  std::string_view unread = spaced;
  const size_t digits = std::min(unread.find_first_not_of("0123456789"), unread.size());
  std::optional<std::tm> day;
  if (digits == 4) day = Take(unread, {"%Y %m %d", "%Y %b %d"});
  if (digits <= 2)
    day = Take(unread, {order == DateOrder::kDayFirst ? "%d %m %Y" : "%m %d %Y", "%d %b %Y", "%b %d %Y"});
  if (!day) return std::nullopt;
  rest.remove_prefix(rest.size() - unread.size());
  const chrono::year_month_day date = chrono::year(1900 + day->tm_year) / (day->tm_mon + 1) / day->tm_mday;
  return date.ok() && date.year() >= chrono::year(1000) ? std::optional<chrono::sys_days>(date)
                                                        : std::nullopt;
}

std::optional<chrono::microseconds> TakeTimeOfDay(std::string_view& rest) {
  const std::optional<std::tm> time = Take(rest, {"%H:%M:%S", "%H:%M"});
  if (!time) return std::nullopt;
  int micros = 0;
  if (rest.starts_with('.') || rest.starts_with(',')) {
    rest.remove_prefix(1);
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    std::string six(digits);
    six.resize(6, '0');
    micros = std::stoi(six);
    rest.remove_prefix(digits.size());
  }
  int hour = time->tm_hour;
  if (Take(rest, {" am"})) hour %= 12;
  if (Take(rest, {" pm"})) hour = (hour % 12) + 12;
  return chrono::hours(hour) + chrono::minutes(time->tm_min) + chrono::seconds(time->tm_sec) +
         chrono::microseconds(micros);
}

// The offset from UTC, which is zero if no zone is named.
chrono::seconds TakeZone(std::string_view& rest) {
  const auto skip_utc = [&] { return Take(rest, {" z", " utc", " gmt", " "}); };
  skip_utc();
  const std::optional<std::tm> zone = Take(rest, {"%z"});
  if (zone) {
    skip_utc();
    return chrono::seconds(zone->tm_gmtoff);
  }
  // Browsers write "GMT+1", with fewer digits than %z takes.
  const int sign = rest.starts_with('-') ? -1 : 1;
  const std::optional<std::tm> hours = Take(rest, {"+%H:%M", "-%H:%M", "+%H", "-%H"});
  return hours ? sign * (chrono::hours(hours->tm_hour) + chrono::minutes(hours->tm_min)) : chrono::seconds();
}

}  // namespace

std::optional<chrono::microseconds> ParseDate(std::string_view text, DateOrder order) {
  const std::string lower = Lowercase(text);
  std::string_view rest = lower;
  Skip(rest, "[");
  const std::optional<chrono::sys_days> day = TakeDay(rest, order);
  if (!day) return std::nullopt;
  if (rest.empty()) return day->time_since_epoch();
  Skip(rest, "t:,@ ");
  const std::optional<chrono::microseconds> time = TakeTimeOfDay(rest);
  const chrono::seconds zone = TakeZone(rest);
  Skip(rest, "]");
  if (!time || chrono::abs(zone) >= chrono::hours(15) || !rest.empty()) return std::nullopt;
  return day->time_since_epoch() + *time - zone;
}

}  // namespace spillway
