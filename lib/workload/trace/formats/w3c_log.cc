#include "lib/workload/trace/formats/w3c_log.h"

#include <algorithm>

#include "lib/workload/trace/formats/log_fields.h"

namespace spillway {
namespace {

// The values of a W3C line, which are between tabs or else between spaces.
std::vector<std::string_view> SplitW3c(std::string_view line) {
  if (line.find('\t') != std::string_view::npos) return SplitAt(line, '\t');
  std::vector<std::string_view> values;
  for (const LogField& field : SplitFields(line)) values.push_back(field.value);
  return values;
}

}  // namespace

Result<W3cLog> W3cLog::Open(TextFile file) {
  W3cLog log(std::move(file));
  const Result<> taken = log.TakeSample();
  return taken.ok() ? Result(std::move(log)) : taken.error();
}

Result<bool> W3cLog::ReadRow(TableRow& row) {
  while (const std::optional<Line> line = file_.Next()) {
    if (const Result<> read = line->text.starts_with(kFieldsMark) ? ReadFields(*line) : Result<>();
        !read.ok())
      return read.error();
    if (line->text.starts_with('#')) continue;
    row.line = line->number;
    row.cells.assign(header_.cells.size(), "");
    const std::vector<std::string_view> values = SplitW3c(line->text);
    for (size_t i = 0; i < std::min(values.size(), columns_.size()); ++i) {
      if (columns_[i] && values[i] != "-") row.cells[*columns_[i]] = values[i];
    }
    return true;
  }
  return End();
}

// The first list of fields is the header. Later ones say where its columns are from then on.
Result<> W3cLog::ReadFields(const Line& line) {
  const std::vector<std::string_view> names =
      SplitW3c(Trim(std::string_view(line.text).substr(kFieldsMark.size())));
  if (names.empty() || names.size() > kMaxColumns)
    return file_.Fault(line.number, std::format("must name from 1 to {} fields", kMaxColumns));
  if (header_.cells.empty()) header_ = {line.number, {names.begin(), names.end()}};
  columns_.clear();
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(header_.cells, name);
    columns_.push_back(found == header_.cells.end() ? std::nullopt
                                                    : std::optional<size_t>(found - header_.cells.begin()));
  }
  return {};
}

}  // namespace spillway
