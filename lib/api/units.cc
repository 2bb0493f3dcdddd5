#include "lib/api/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

namespace spillway {
namespace {

struct Unit {
  std::string_view suffix;
  double factor;
};

constexpr auto kTimeUnits =
    std::to_array<Unit>({{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}});
constexpr auto kDecimalUnits = std::to_array<Unit>({{"n", 1e-9},
                                                    {"u", 1e-6},
                                                    {"m", 1e-3},
                                                    {"", 1},
                                                    {"k", 1e3},
                                                    {"M", 1e6},
                                                    {"G", 1e9},
                                                    {"T", 1e12},
                                                    {"P", 1e15},
                                                    {"E", 1e18}});
constexpr auto kBinaryUnits = std::to_array<Unit>(
    {{"Ei", 0x1p60}, {"Pi", 0x1p50}, {"Ti", 0x1p40}, {"Gi", 0x1p30}, {"Mi", 0x1p20}, {"Ki", 0x1p10}});

std::optional<double> Factor(std::span<const Unit> units, std::string_view suffix) {
  const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  return unit == units.end() ? std::nullopt : std::optional(unit->factor);
}

// Removes a finite number that is not negative from the front of `text`.
std::optional<double> TakeNumber(std::string_view& text, std::chars_format format) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, format);
  if (error != std::errc() || !std::isfinite(number) || std::signbit(number)) return std::nullopt;
  text = std::string_view(end, text.end());
  return number;
}

}  // namespace

Result<Seconds> ParseDuration(std::string_view text) {
  Seconds total{0};
  std::string_view rest = text;
  do {
    const std::optional<double> number = TakeNumber(rest, std::chars_format::fixed);
    const std::string_view suffix = rest.substr(0, rest.find_first_of("0123456789."));
    const std::optional<double> factor = Factor(kTimeUnits, suffix);
    if (!number || !factor) return Fail("\"{}\" is not a duration such as 300ms, 1.5s or 5m", text);
    total += Seconds(*number * *factor);
    rest.remove_prefix(suffix.size());
  } while (!rest.empty());
  // Rounding makes "300ms" and "0.3s" the same double.
  return Seconds(std::round(total.count() * 1e9) / 1e9);
}

std::string FormatDuration(Seconds duration) {
  const double micros = std::round(duration.count() * 1e6);
  if (micros > 0 && micros < 1e6) return std::format("{:.9g}ms", micros / 1e3);
  std::string text = std::format("{:.6f}", micros / 1e6);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + "s";
}

Result<double> ParseQuantity(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('+') ? 1 : 0);
  std::string_view suffix = digits;
  std::optional<double> number = TakeNumber(suffix, std::chars_format::general);
  // An exponent stands in place of a suffix, never beside one.
  if (!suffix.empty()) number = TakeNumber(suffix = digits, std::chars_format::fixed);
  std::optional<double> factor = Factor(kDecimalUnits, suffix);
  if (!factor) factor = Factor(kBinaryUnits, suffix);
  if (!number || !factor) return Fail("\"{}\" is not a quantity such as 2, 500m or 3Gi", text);
  if (*number * *factor > 0x1p60) return Fail("\"{}\" is more than 1Ei", text);
  // Dividing makes "700m" and "0.7" the same double.
  return *factor < 1 ? *number / std::round(1 / *factor) : *number * *factor;
}

std::string FormatQuantity(double quantity) {
  for (const Unit& unit : kBinaryUnits) {
    if (quantity > 0 && std::fmod(quantity, unit.factor) == 0) {
      return std::format("{:.0f}{}", quantity / unit.factor, unit.suffix);
    }
  }
  const double millis = std::round(quantity * 1e3);
  return std::fmod(millis, 1e3) == 0 ? std::format("{:.0f}", quantity) : std::format("{:.0f}m", millis);
}

}  // namespace spillway
