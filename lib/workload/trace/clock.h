#pragma once

#include <optional>
#include <string>

#include "lib/text/csv.h"
#include "lib/workload/trace/series.h"

namespace spillway::trace_table {

// Finds which columns of a table hold the time and how they write it, and then reads each row's.
class Clock {
 public:
  // Finds the time columns of `table`, which must outlive the Clock.
  static Result<Clock> Find(const CsvFile& table, const TraceOptions& options);

  [[nodiscard]] bool Uses(size_t column) const { return column == column_ || column == date_column_; }
  [[nodiscard]] Result<Micros> Read(const CsvRow& row) const;

 private:
  explicit Clock(const CsvFile& table) : table_(&table) {}

  [[nodiscard]] std::string Text(const CsvRow& row) const;
  [[nodiscard]] Error Fault(const CsvRow& row, std::string_view problem) const;
  [[nodiscard]] bool IsTimeOfDay(size_t column) const;
  [[nodiscard]] bool IsAtLeast(size_t column, double least) const;
  [[nodiscard]] Result<size_t> Guess() const;
  [[nodiscard]] bool MayBeSpreadsheetDays() const;
  [[nodiscard]] Seconds GuessUnit() const;
  [[nodiscard]] Result<DateOrder> GuessOrder() const;

  const CsvFile* table_;
  size_t column_ = 0;
  std::optional<size_t> date_column_;  // Set if the date has a column apart from the time of day.
  std::optional<Seconds> unit_;        // Set if the times are numbers.
  DateOrder order_ = DateOrder::kDayFirst;
};

}  // namespace spillway::trace_table
