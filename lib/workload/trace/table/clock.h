#pragma once

#include <optional>
#include <string>

#include "lib/workload/trace/series.h"
#include "lib/workload/trace/table/columns.h"

namespace spillway::trace_table {

// Finds which columns of a table hold the time and how they write it, and then reads each row's. A time may
// be the sum of several columns, such as a date and a time of day.
class Clock {
 public:
  // Finds the time columns of `table`, which must outlive the Clock.
  static Result<Clock> Find(const TableFile& table, const TraceOptions& options);

  [[nodiscard]] bool Uses(size_t column) const;
  [[nodiscard]] Result<Micros> Read(const TableRow& row) const;
  // Refuses times that would do for bins, but are in doubt as those of single requests.
  [[nodiscard]] Result<> CheckForLog(const TraceOptions& options) const;

 private:
  // One column of the time.
  struct Part {
    enum class Form : uint8_t { kDate, kTimeOfDay, kNumber };

    size_t column = 0;
    Form form = Form::kNumber;
    DateOrder order = DateOrder::kDayFirst;
    Seconds unit = 1s;
    bool is_unit_guessed = false;  // Whether neither its name nor its size gave the unit.
  };

  explicit Clock(const TableFile& table) : table_(&table) {}

  [[nodiscard]] Result<Part> PartOf(size_t column, bool is_alone, const TraceOptions& options) const;
  [[nodiscard]] Result<Micros> Read(const TableRow& row, const Part& part) const;

  const TableFile* table_;
  std::vector<Part> parts_;
};

}  // namespace spillway::trace_table
