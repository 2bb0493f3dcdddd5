#include "lib/text/table_file.h"

#include <algorithm>

namespace spillway {
namespace {

constexpr size_t kSampleBytes = size_t{8} << 20;

}  // namespace

std::optional<size_t> TableFile::Find(std::string_view name) const {
  const auto found = std::ranges::find(header_.cells, Lowercase(name), Lowercase);
  if (found == header_.cells.end()) return std::nullopt;
  return found - header_.cells.begin();
}

Result<> TableFile::Keep(RowTest test) {
  left_out_ += static_cast<int64_t>(std::erase_if(sample_, std::not_fn(test)));
  tests_.push_back(std::move(test));
  return FillSample();
}

Result<> TableFile::ForEachRow(const std::function<Result<>(const TableRow&)>& visit) {
  for (const TableRow& row : sample_) {
    if (Result<> visited = visit(row); !visited.ok()) return visited;
  }
  for (TableRow row;;) {
    const Result<bool> more = ReadKeptRow(row);
    if (!more.ok()) return more.error();
    if (!*more) return {};
    if (Result<> visited = visit(row); !visited.ok()) return visited;
  }
}

Result<double> TableFile::Number(std::string_view text) const {
  if (const std::optional<double> number = ToNumber(text)) return *number;
  return Fail("{} is not a number", Quoted(text));
}

Result<> TableFile::TakeSample() {
  if (Result<> filled = FillSample(); !filled.ok() || !sample_.empty()) return filled;
  return file_.Fault("has no rows of data");
}

Result<bool> TableFile::End() const {
  if (!file_.status().ok()) return file_.status().error();
  return false;
}

Result<> TableFile::FillSample() {
  size_t bytes = 0;
  for (TableRow row; sample_.size() < kSampleRows && bytes < kSampleBytes; sample_.push_back(row)) {
    const Result<bool> more = ReadKeptRow(row);
    if (!more.ok()) return more.error();
    if (!*more) break;
    for (const std::string& cell : row.cells) bytes += cell.size();
  }
  return {};
}

Result<bool> TableFile::ReadKeptRow(TableRow& row) {
  for (;; ++left_out_) {
    Result<bool> more = ReadRow(row);
    if (!more.ok() || !*more || std::ranges::all_of(tests_, [&](const RowTest& test) { return test(row); }))
      return more;
  }
}

}  // namespace spillway
