#include "lib/report/table.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iomanip>
#include <regex>
#include <sstream>

#include "lib/text/text_file.h"

namespace spillway {
namespace {

std::string CellAt(const std::vector<std::string>& row, size_t index) {
  return index < row.size() ? Printable(row[index]) : "";
}

size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::vector<Table::Column> Table::Columns() const {
  size_t count = 0;
  for (const auto& row : rows_) count = std::max(count, row.size());
  std::vector<Column> columns;
  for (size_t index = 0; index < count; ++index) {
    Column column{.index = index, .numeric = !headings_.empty()};
    for (const auto& row : rows_) {
      const std::string cell = CellAt(row, index);
      column.width = std::max(column.width, Width(cell));
      const bool is_number =
          cell.find_first_of("0123456789$+-") == 0 && cell.find(" x ") == std::string::npos;
      column.numeric = column.numeric && (cell.empty() || is_number);
    }
    if (column.width == 0) continue;
    column.width = std::max(column.width, Width(CellAt(headings_, index)));
    columns.push_back(column);
  }
  return columns;
}

std::string Table::Text() const {
  const std::vector<Column> columns = Columns();
  std::string text;
  const auto write = [&](const std::vector<std::string>& row) {
    for (const Column& column : columns) {
      const std::string cell = CellAt(row, column.index);
      const std::string padding(column.width - Width(cell), ' ');
      text.append(column.numeric ? padding + cell : cell + padding).append("  ");
    }
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  };
  if (!headings_.empty()) write(headings_);
  for (const auto& row : rows_) write(row);
  return text;
}

std::string Table::Markdown() const {
  const std::vector<Column> columns = Columns();
  std::string text;
  const auto write = [&](const std::vector<std::string>& row) {
    for (const Column& column : columns)
      text += std::format("| {} ", EscapeMarkdown(CellAt(row, column.index)));
    text += "|\n";
  };
  write(headings_);
  for (const Column& column : columns) text += column.numeric ? "|--:" : "|---";
  text += "|\n";
  for (const auto& row : rows_) write(row);
  return text;
}

std::string Table::Html() const {
  const std::vector<Column> columns = Columns();
  std::string text = "<table>\n";
  const auto write = [&](const std::vector<std::string>& row, std::string_view tag) {
    text += "<tr>";
    for (const Column& column : columns) {
      text += std::format("<{0}{1}>{2}</{0}>", tag, column.numeric ? " class=\"number\"" : "",
                          EscapeHtml(CellAt(row, column.index)));
    }
    text += "</tr>\n";
  };
  if (!headings_.empty()) write(headings_, "th");
  for (const auto& row : rows_) write(row, "td");
  return text + "</table>\n";
}

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    escaped += special ? std::format("&#{};", static_cast<int>(c)) : std::string{c};
  }
  return escaped;
}

std::string EscapeMarkdown(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>|&~").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string AsCsvText(std::string_view text) {
  static const std::regex kNotText(
      R"(^(\s|[-=+@.#'$\d]|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-./ ]?\d))",
      std::regex::icase);
  std::string cell = Printable(text);
  if (std::regex_search(cell, kNotText)) cell.insert(0, "'");
  std::ostringstream quoted;
  quoted << std::quoted(cell, '"', '"');
  return cell.find_first_of("\",;") == std::string::npos ? cell : quoted.str();
}

std::string ShowCount(double count) {
  std::string digits = std::format("{:.0f}", std::abs(count));
  for (ptrdiff_t at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return count <= -0.5 ? "-" + digits : digits;
}

std::string ShowNumber(double number) {
  if (number == 0 || !std::isfinite(number) || std::abs(number) >= 99.95) return ShowCount(number);
  return std::format("{:.{}f}", number, 2 - static_cast<int>(std::floor(std::log10(std::abs(number)))));
}

std::string ShowShare(double share) {
  return std::format("{:.2f}%", 100 * (share < 1 ? std::min(share, 0.9999) : share));
}

std::string ShowDollars(double dollars) {
  if (dollars >= 1000) return "$" + ShowCount(dollars);
  return dollars >= 1 ? std::format("${:.2f}", dollars) : "$" + ShowNumber(dollars);
}

std::string ShowDuration(Seconds duration) {
  if (duration < 1s) return ShowNumber(duration / 1ms) + " ms";
  if (duration < 1min) return ShowNumber(duration.count()) + " s";
  const int64_t seconds = std::llround(duration.count());
  if (seconds < 3600) return std::format("{}m {:02}s", seconds / 60, seconds % 60);
  return std::format("{}h {:02}m", seconds / 3600, seconds / 60 % 60);
}

}  // namespace spillway
