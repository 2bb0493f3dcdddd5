#include "lib/workload/trace/formats/trace_file.h"

#include <algorithm>

#include "lib/text/csv.h"
#include "lib/text/json_file.h"
#include "lib/text/json_table.h"
#include "lib/workload/trace/formats/access_log.h"
#include "lib/workload/trace/formats/w3c_log.h"
#include "lib/workload/trace/prometheus/answer.h"

namespace spillway {
namespace {

using Lines = std::deque<Line>;

// A container's log has the server's own messages among the requests, and many of them where it starts.
constexpr int kLinesPerRequest = 20;

template <typename Table>
Result<TraceFile> Holding(Result<Table> table, bool is_access_log = false) {
  if (!table.ok()) return table.error();
  return TraceFile{.table = std::make_unique<Table>(*std::move(table)), .is_access_log = is_access_log};
}

bool IsCommon(const Lines& lines, bool (*is_it)(std::string_view)) {
  return std::ranges::count_if(lines, is_it, &Line::text) * kLinesPerRequest >= std::ssize(lines);
}

bool IsJsonObjectLine(std::string_view line) { return line.starts_with("{\"") && Trim(line).ends_with('}'); }

// Whether the file begins a JSON value that is all of it, and not the first of many lines.
bool IsJsonDocument(const Lines& lines) {
  const std::string_view first = Trim(lines.front().text);
  if (first.starts_with('[')) return first.size() == 1 || Trim(first.substr(1)).starts_with('{');
  return first.starts_with('{') && (lines.size() == 1 || !Json::accept(first));
}

bool IsW3c(const Lines& lines) {
  const auto comments_end =
      std::ranges::find_if(lines, [](const Line& line) { return !line.text.starts_with('#'); });
  return std::any_of(lines.begin(), comments_end,
                     [](const Line& line) { return line.text.starts_with(W3cLog::kFieldsMark); });
}

// Whether `line` is the header of a table whose cells may well look like the lines of a log.
bool IsHeader(std::string_view line, const std::function<bool(std::string_view)>& is_known) {
  return std::ranges::any_of(std::string_view(",;\t"), [&](char separator) {
    const std::vector<std::string_view> cells = SplitAt(line.substr(0, TableFile::kMaxColumns), separator);
    return cells.size() > 1 && std::ranges::any_of(cells, is_known);
  });
}

// CloudWatch's get-metric-data has, for each metric, a list of times and a list of values.
std::deque<std::string> RowsOfMetricData(const Json& metrics) {
  std::deque<std::string> rows;
  for (const Json& metric : metrics) {
    const Json& times = At(metric, "/Timestamps");
    const Json& values = At(metric, "/Values");
    for (size_t i = 0; times.is_array() && values.is_array() && i < std::min(times.size(), values.size());
         ++i)
      rows.push_back(Dump({{"Timestamp", times[i]}, {"Label", At(metric, "/Label")}, {"Value", values[i]}}));
  }
  return rows;
}

// The rows of a document: its own items, those of the one list of objects in it, or else the whole of it.
std::deque<std::string> RowsOf(const Json& document) {
  if (document.contains("MetricDataResults")) return RowsOfMetricData(document["MetricDataResults"]);
  const auto is_list = [](const Json& value) {
    return value.is_array() && !value.empty() && value[0].is_object();
  };
  if (document.is_object() && std::ranges::count_if(document, is_list) != 1) return {Dump(document)};
  std::deque<std::string> rows;
  for (const Json& item : document.is_array() ? document : *std::ranges::find_if(document, is_list))
    rows.push_back(Dump(item));
  return rows;
}

Result<TraceFile> OpenJsonDocument(TextFile file) {
  const Result<std::string> text = file.ReadRest(kMaxAnswerMebibytes);
  if (!text.ok()) return text.error();
  Result<Json> document = ParseJson(*text, kMaxAnswerValues);
  if (!document.ok()) {
    const std::string& problem = document.error().message;
    const std::string_view advice = "; query with sum() or with a longer step, or write one object a line";
    return file.Fault(problem + std::string(problem.ends_with("values") ? advice : ""));
  }
  if (IsPrometheusAnswer(*document)) return TraceFile{.prometheus_answer = *std::move(document)};
  return Holding(JsonTable::OfObjects(std::move(file), RowsOf(*document)));
}

Result<TraceFile> OpenJsonLines(TextFile file) {
  Result<JsonTable> table = JsonTable::OfLines(std::move(file));
  if (table.ok() && table->Find("data.resultType")) {
    return table->file().Fault(
        "has other lines beside a Prometheus answer; give it alone, or ask for a long range with "
        "--prometheus");
  }
  return Holding(std::move(table));
}

}  // namespace

Result<TraceFile> TraceFile::Open(const std::filesystem::path& path,
                                  const std::function<bool(std::string_view)>& is_known, char decimal_mark) {
  Result<TextFile> file = TextFile::Open(path, {.line_mebibytes = kMaxAnswerMebibytes});
  if (!file.ok()) return file.error();
  const Lines& lines = file->Peek(TableFile::kSampleRows);
  if (IsJsonDocument(lines)) return OpenJsonDocument(*std::move(file));
  if (Trim(lines.front().text).starts_with('{') || IsCommon(lines, IsJsonObjectLine))
    return OpenJsonLines(*std::move(file));
  if (IsW3c(lines)) return Holding(W3cLog::Open(*std::move(file)), /*is_access_log=*/true);
  if (!IsHeader(lines.front().text, is_known) && IsCommon(lines, IsAccessLine))
    return Holding(AccessLog::Open(*std::move(file)), /*is_access_log=*/true);
  return Holding(CsvFile::Open(*std::move(file), is_known, decimal_mark));
}

}  // namespace spillway
