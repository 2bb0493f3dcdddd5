#include "lib/workload/trace/formats/access_log.h"

#include <algorithm>
#include <span>

#include "lib/text/csv.h"
#include "lib/text/dates.h"
#include "lib/workload/trace/formats/log_fields.h"

namespace spillway {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsMethod(std::string_view word) {
  constexpr std::string_view kMethods[] = {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"};
  return std::ranges::find(kMethods, word) != std::end(kMethods);
}

bool IsTarget(std::string_view word) { return word.starts_with('/') || word.starts_with("http"); }

// The status in "200" or "TCP_MISS/200". Proxies write 0 where the client left first.
std::optional<std::string_view> StatusIn(const LogField& field) {
  const std::string_view code =
      field.value.substr(field.value.starts_with("TCP_") ? field.value.find('/') + 1 : 0);
  const bool is_code = code.size() == 3 && code[0] <= '5' && std::ranges::all_of(code, IsDigit);
  return is_code || code == "0" ? std::optional(code) : std::nullopt;
}

// What a line says of its request.
struct Request {
  size_t field = 0;  // The one that holds the method.
  std::string_view method;
  std::string_view target;
  std::string_view status;
};

// A request is "POST /path HTTP/1.1" in one field, or a method with its target in the next.
std::optional<Request> FindRequest(std::span<const LogField> fields) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string_view text = fields[i].value;
    const size_t space = std::min(text.find(' '), text.size());
    Request request{.field = i, .method = text.substr(0, space)};
    if (!IsMethod(request.method)) continue;
    const std::string_view next = i + 1 < fields.size() ? fields[i + 1].value : "";
    request.target = space < text.size() ? text.substr(space + 1) : next;
    request.target = request.target.substr(0, request.target.find(' '));
    if (!IsTarget(request.target)) continue;

    // Most formats have the status right after the request, and load balancers have it before. An error
    // message that quotes a request has none.
    const std::span<const LogField> near = fields.subspan(i, std::min<size_t>(3, fields.size() - i));
    for (const std::span<const LogField> side : {near, fields.first(i), fields.subspan(i)}) {
      const auto found = std::ranges::find_if(side, [](const LogField& field) {
        return (field.key.empty() || field.key.find("status") != std::string_view::npos) && StatusIn(field);
      });
      if (found == side.end()) continue;
      request.status = *StatusIn(*found);
      return request;
    }
  }
  return std::nullopt;
}

// Whether `text` begins as 2026-03-14 or 14/Mar/2026 do. Dates in which the day and the month could change
// places are not looked for.
bool StartsWithDate(std::string_view text) {
  if (text.size() < std::size("2026-03-14") - 1 || !IsDigit(text[0]) || !IsDigit(text[1])) return false;
  const auto is_mark = [&](size_t at) { return text[at] == '-' || text[at] == '/'; };
  return (is_mark(4) && is_mark(7)) || (is_mark(2) && is_mark(6) && !IsDigit(text[3]));
}

// The date in `fields.front()`, with the time of day and the zone if those are fields of their own.
std::string TimeText(std::span<const LogField> fields) {
  std::string text(fields.front().value);
  const auto take_if = [&](auto belongs) {
    if (fields.size() < 2 || !belongs(fields[1].value)) return false;
    fields = fields.subspan(1);
    return true;
  };
  if (text.find(':') == std::string::npos) {
    take_if([](std::string_view word) { return word == "-"; });
    if (take_if(StartsWithNumber)) text.append(" ").append(fields.front().value);
  }
  const auto is_zone = [](std::string_view word) {
    return word.size() == std::size("+0100") - 1 && (word[0] == '+' || word[0] == '-');
  };
  if (take_if(is_zone)) text.append(" ").append(fields.front().value);
  return text;
}

// The earliest time on a line, which is the nearest to its request's arrival. Empty if it has none.
std::string FindTime(std::span<const LogField> fields, const Request& request) {
  std::string earliest;
  std::chrono::microseconds earliest_time = std::chrono::microseconds::max();
  for (size_t i = 0; i < fields.size(); ++i) {
    // What is quoted after the request is the client's own text.
    if (!StartsWithDate(fields[i].value) || (fields[i].is_quoted && i > request.field)) continue;
    std::string text = TimeText(fields.subspan(i));
    const std::optional<std::chrono::microseconds> time = ParseDate(text, DateOrder::kDayFirst);
    if (!time || *time >= earliest_time || text.find(':') == std::string::npos) continue;
    earliest = std::move(text);
    earliest_time = *time;
  }
  constexpr double kEpochOf2001 = 1e9;
  if (earliest.empty() && ToNumber(fields.front().value) >= kEpochOf2001) earliest = fields.front().value;
  return earliest;
}

// The first of `fields` that is quoted and starts as NAME/VERSION does. A referrer has two slashes.
std::string_view FindAgent(std::span<const LogField> fields) {
  const auto agent = std::ranges::find_if(fields, [](const LogField& field) {
    const size_t slash = field.value.find('/');
    return field.is_quoted && slash > 0 && slash != std::string_view::npos && field.value[slash - 1] != ':';
  });
  return agent == fields.end() ? "" : agent->value;
}

}  // namespace

std::optional<AccessLine> ReadAccessLine(std::string_view line) {
  const std::vector<LogField> fields = SplitFields(line);
  const std::optional<Request> request = FindRequest(fields);
  if (!request) return std::nullopt;
  return AccessLine{request->target, FindAgent(std::span(fields).subspan(request->field + 1))};
}

Result<AccessLog> AccessLog::Open(TextFile file) {
  AccessLog log(std::move(file));
  log.header_.cells = {"time", "method", "path", "status", "user_agent"};
  const Result<> taken = log.TakeSample();
  return taken.ok() ? Result(std::move(log)) : taken.error();
}

Result<bool> AccessLog::ReadRow(TableRow& row) {
  for (; const std::optional<Line> line = file_.Next(); ++left_out_) {
    const std::vector<LogField> fields = SplitFields(line->text);
    const std::optional<Request> request = FindRequest(fields);
    if (!request) continue;
    row.line = line->number;
    row.cells.resize(header_.cells.size());
    row.cells[0] = FindTime(fields, *request);
    row.cells[1] = request->method;
    row.cells[2] = request->target.substr(0, request->target.find('?'));
    row.cells[3] = request->status;
    row.cells[4] = FindAgent(std::span(fields).subspan(request->field + 1));
    if (!row.cells[0].empty()) return true;
    return file_.Fault(
        row.line,
        "has a request, but no time such as 2026-03-14T10:00:00Z or [14/Mar/2026:10:00:00 +0000]; "
        "kubectl logs adds one with --timestamps");
  }
  return End();
}

}  // namespace spillway
