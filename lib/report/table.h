#pragma once

#include <string>
#include <vector>

#include "lib/api/units.h"

namespace spillway {

// Rows of text for people. Columns of numbers are aligned right, and a column with nothing in it is left out.
class Table {
 public:
  // With no headings, the table is a list of names and values.
  explicit Table(std::vector<std::string> headings = {}) : headings_(std::move(headings)) {}

  // Missing cells at the end are empty.
  void Add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }

  // Render the table. In each form, what the cells hold is shown as text and never taken for markup.
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] std::string Markdown() const;
  [[nodiscard]] std::string Html() const;

 private:
  struct Column {
    size_t index = 0;
    size_t width = 0;
    bool numeric = true;
  };
  [[nodiscard]] std::vector<Column> Columns() const;

  std::vector<std::string> headings_;
  std::vector<std::vector<std::string>> rows_;
};

std::string EscapeHtml(std::string_view text);
std::string EscapeMarkdown(std::string_view text);
// `text` as a cell of a CSV file. An apostrophe goes before what a spreadsheet would take for a formula, a
// number, a date or a truth value.
std::string AsCsvText(std::string_view text);

// "1,187,192"
std::string ShowCount(double count);
// Three significant digits, or all of a whole part that is longer: "0.0123", "12.3", "1,235".
std::string ShowNumber(double number);
// "99.95%". Never rounds a share below 1 up to 100%.
std::string ShowShare(double share);
// "$0.284", "$16.18"
std::string ShowDollars(double dollars);
// "47.6 ms", "3.40 s", "5m 10s", "23h 30m"
std::string ShowDuration(Seconds duration);

}  // namespace spillway
