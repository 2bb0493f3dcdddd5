#include "lib/workload/trace/table/rows.h"

#include <map>

#include "lib/workload/trace/formats/access_log.h"

namespace spillway::trace_table {
namespace {

// How many of a column's values an error lists.
constexpr size_t kValuesShown = 6;
// With more different messages than this, a log's messages are text about each request, and not kinds of row.
constexpr size_t kMostKindsOfMessage = 5;
// Retries repeat a few request ids. A log with two rows for each request has half as many ids as rows.
constexpr double kMostIdsPerRow = 0.6;

// Azure adds the suffix "_s" to the names of its columns of text.
bool IsPathName(const Name& name) {
  return name.EndsWith({"path", "url", "uri", "uri stem", "uri s"}) || name.Is({"request"});
}

bool HasCondition(const TableFile& table, const TraceOptions& options, size_t column) {
  return std::ranges::any_of(options.where,
                             [&](const RowCondition& where) { return table.Find(where.column) == column; });
}

// Fills in the options for the tables of load testers, which have more than a row for each request.
TraceOptions WithToolDefaults(const TableFile& table, TraceOptions options) {
  const auto find = [&](std::string_view name) {
    return Where(AllColumns(table), [&](size_t column) { return NameOf(table, column) == Name(name); });
  };
  const auto has = [&](Name::Phrases names) {
    return std::ranges::none_of(names, [&](std::string_view name) { return find(name).empty(); });
  };
  const auto keep = [&](std::string_view name, Name::Phrases values, bool is_negated = false) {
    const size_t column = find(name).front();
    if (HasCondition(table, options, column)) return;
    for (const std::string_view value : values)
      options.where.push_back({table.header().cells[column], std::string(value), is_negated});
  };
  const auto read_as = [&](TraceKind kind, std::vector<std::string> value_columns = {}) {
    if (options.kind || !options.value_columns.empty()) return;
    options.kind = kind;
    options.value_columns = std::move(value_columns);
  };
  // k6 has a row for each of its metrics, as CSV or as JSON. gRPC calls have no metric that counts them.
  const Name::Phrases k6_requests = {"http_reqs", "grpc_req_duration"};
  if (has({"metric_name", "metric_value"}) &&
      (has({"extra_tags"}) || ValuesIn(table, find("metric_name").front()).contains("http_reqs"))) {
    keep("metric_name", k6_requests);
    read_as(TraceKind::kLog);
  } else if (has({"metric", "type", "data.time", "data.value"})) {
    keep("metric", k6_requests);
    keep("type", {"Point"});
    read_as(TraceKind::kLog);
  } else if (has({"User Count", "Name", "Total Request Count"})) {  // Locust, whose rates are smoothed.
    keep("Name", {"Aggregated"});
    read_as(TraceKind::kCounter, {"Total Request Count"});
  } else if (has({"timeStamp", "elapsed", "responseMessage"})) {  // JMeter.
    keep("responseMessage", {"Number of samples in transaction*"}, /*is_negated=*/true);
    read_as(TraceKind::kLog);
  }
  return options;
}

bool Matches(std::string_view cell, std::string_view value) {
  return value.ends_with('*') ? cell.starts_with(value.substr(0, value.size() - 1)) : cell == value;
}

// Whether a cell meets all the conditions on its column.
bool Meets(std::string_view cell, const std::vector<RowCondition>& conditions) {
  std::optional<bool> is_wanted;
  for (const RowCondition& condition : conditions) {
    const bool matches = Matches(cell, condition.value);
    if (condition.is_negated && matches) return false;
    if (!condition.is_negated) is_wanted = is_wanted.value_or(false) || matches;
  }
  return is_wanted.value_or(true);
}

std::string TextOf(const std::vector<RowCondition>& conditions) {
  std::vector<std::string> texts;
  std::ranges::transform(conditions, std::back_inserter(texts), [](const RowCondition& where) {
    return Quoted(std::format("{}{}={}", where.column, where.is_negated ? "!" : "", where.value));
  });
  return Join(texts, ", ");
}

Result<> KeepWhere(TableFile& table, const TraceOptions& options) {
  std::map<size_t, std::vector<RowCondition>> by_column;
  for (const RowCondition& condition : options.where) {
    const Result<Columns> column = FindNamed(table, {condition.column});
    if (!column.ok()) return column.error();
    by_column[column->front()].push_back(condition);
  }
  return table.Keep([by_column](const TableRow& row) {
    return std::ranges::all_of(
        by_column, [&](const auto& entry) { return Meets(row.cells[entry.first], entry.second); });
  });
}

// The columns that hold lines of an access log, in a table that does not take them apart itself.
Columns MessageColumns(const TableFile& table) {
  if (!RequestColumns(table).empty()) return {};
  return Where(AllColumns(table),
               [&](size_t column) { return std::ranges::any_of(ValuesIn(table, column), IsAccessLine); });
}

// A request shows in its method, path or status, or in a message that is a line of an access log.
Result<> KeepRowsWithRequest(TableFile& table, const TraceOptions& /*options*/) {
  if (const Columns columns = RequestColumns(table); !columns.empty()) {
    return table.Keep([columns](const TableRow& row) {
      return std::ranges::any_of(columns, [&](size_t column) { return !row.cells[column].empty(); });
    });
  }
  const Columns messages = MessageColumns(table);
  if (messages.empty()) return {};
  return table.Keep(
      [column = messages.front()](const TableRow& row) { return IsAccessLine(row.cells[column]); });
}

// Whether a path, a URL or a line such as "GET /healthz HTTP/1.1" is that of a probe or of a scrape.
bool IsHealthCheck(std::string_view target) {
  constexpr std::string_view kEndings[] = {
      "/health", "/healthz", "/healthcheck", "/ready",   "/readyz", "/readiness",
      "/live",   "/livez",   "/liveness",    "/metrics", "/ping",   "/grpc.health.v1.Health/Check"};
  target = target.substr(0, std::min(target.find('?'), target.find(" HTTP/")));
  if (target.ends_with('/')) target.remove_suffix(1);
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return target.ends_with(ending); });
}

bool IsHealthChecker(std::string_view user_agent) {
  constexpr std::string_view kAgents[] = {"kube-probe/", "ELB-HealthChecker/", "GoogleHC/",
                                          "Envoy/HC",    "Prometheus/",        "Amazon-Route53-Health-Check"};
  return std::ranges::any_of(kAgents, [&](std::string_view agent) { return user_agent.starts_with(agent); });
}

bool RecordsHealthCheck(std::string_view line) {
  const std::optional<AccessLine> request = ReadAccessLine(line);
  return request && (IsHealthCheck(request->target) || IsHealthChecker(request->user_agent));
}

Result<> DropHealthChecks(TableFile& table, const TraceOptions& options) {
  const Columns paths =
      Where(AllColumns(table), [&](size_t column) { return IsPathName(NameOf(table, column)); });
  const Columns agents = Where(AllColumns(table), [&](size_t column) {
    return NameOf(table, column).EndsWith({"user agent", "useragent", "user agent s"});
  });
  const Columns messages = MessageColumns(table);
  const auto chooses_calls = [&](const RowCondition& where) {
    const std::optional<size_t> column = table.Find(where.column);
    return !where.is_negated && column &&
           (Contains(paths, *column) || Contains(agents, *column) || Contains(messages, *column));
  };
  if (std::ranges::any_of(options.where, chooses_calls)) return {};
  return table.Keep([paths, agents, messages](const TableRow& row) {
    const auto has = [&](const Columns& columns, auto is_check) {
      return std::ranges::any_of(columns, [&](size_t column) { return is_check(row.cells[column]); });
    };
    return !has(paths, IsHealthCheck) && !has(agents, IsHealthChecker) && !has(messages, RecordsHealthCheck);
  });
}

// Whether some of `kinds` mark the beginning of a request and others its end.
bool HasBeginningsAndEnds(const std::set<std::string_view>& kinds) {
  const auto has = [&](Name::Phrases words) {
    return std::ranges::any_of(kinds, [&](std::string_view kind) { return Name(kind).Has(words); });
  };
  return has({"request", "start", "started", "begin", "received"}) &&
         has({"response", "end", "ended", "finish", "finished", "complete", "completed", "done"});
}

// Whether a column says what kind of thing each row records, and there are several.
bool HasKindsOfRow(const TableFile& table, size_t column) {
  const Name name = NameOf(table, column);
  const std::set<std::string_view> values = ValuesIn(table, column);
  const size_t kinds = values.size();
  if (kinds < 2) return false;
  if (name.Is({"type", "kind", "phase", "stage", "direction"})) return HasBeginningsAndEnds(values);
  if (name.Is({"metric", "metric name", "measurement", "field", "event", "event type", "event name"}))
    return true;
  const bool is_program_log = table.Find("level") || table.Find("severity");
  return is_program_log && name.Is({"msg", "message"}) &&
         (kinds <= kMostKindsOfMessage || RequestColumns(table).empty());
}

bool HasRepeatedIds(const TableFile& table, size_t column) {
  if (!NameOf(table, column).EndsWith({"request id", "req id"})) return false;
  const auto is_id = [](std::string_view cell) { return cell.size() > 1; };
  const auto ids = std::ranges::count_if(ValuesIn(table, column), is_id);
  const auto rows =
      std::ranges::count_if(table.sample(), [&](const TableRow& row) { return is_id(row.cells[column]); });
  return ids > 1 && ids <= kMostIdsPerRow * rows;
}

Result<> CheckOneKindOfRow(const TableFile& table, const TraceOptions& options) {
  if (options.kind == TraceKind::kLog || options.sum_rows || !options.series_columns.empty()) return {};
  for (const size_t column : AllColumns(table)) {
    if (HasCondition(table, options, column) || !HasKindsOfRow(table, column)) continue;
    std::vector<std::string> kinds;
    for (const std::string_view kind : ValuesIn(table, column)) {
      if (kinds.size() < kValuesShown) kinds.push_back(Quoted(kind));
    }
    return HeaderFault(
        table, std::format("{} has rows of several kinds, such as {}. Choose the requests with --where "
                           "'{}=VALUE', or pass --trace-kind log or --sum-rows if all rows count",
                           ListNames(table, {column}), Join(kinds, ", "), table.header().cells[column]));
  }
  const Columns ids = Where(AllColumns(table), [&](size_t column) { return HasRepeatedIds(table, column); });
  if (ids.empty()) return {};
  return HeaderFault(
      table, std::format("has several rows for each {}. Choose one with --where COLUMN=VALUE, or pass "
                         "--trace-kind log if each row is a request of its own",
                         ListNames(table, {ids.front()})));
}

}  // namespace

Result<TraceOptions> KeepRequests(TableFile& table, TraceOptions options) {
  options = WithToolDefaults(table, std::move(options));
  const struct {
    Result<> (*keep)(TableFile&, const TraceOptions&);
    std::string if_none_left;
  } steps[] = {
      {KeepWhere, "has no rows with " + TextOf(options.where)},
      {KeepRowsWithRequest, "no row is a request"},
      {DropHealthChecks,
       "has only health checks; to count them, choose their path with --where COLUMN=VALUE"},
  };
  for (const auto& [keep, if_none_left] : steps) {
    if (const Result<> kept = keep(table, options); !kept.ok()) return kept.error();
    if (table.sample().empty()) return table.file().Fault(if_none_left);
  }
  const Result<> checked = CheckOneKindOfRow(table, options);
  return checked.ok() ? Result(std::move(options)) : checked.error();
}

bool HasPaths(const TableFile& table) {
  return std::ranges::any_of(AllColumns(table), [&](size_t column) {
    return IsPathName(NameOf(table, column)) && !ValuesIn(table, column).empty();
  });
}

Columns RequestColumns(const TableFile& table) {
  const auto is_method = [&](size_t column) { return NameOf(table, column).EndsWith({"method"}); };
  const Columns columns = Where(AllColumns(table), [&](size_t column) {
    const Name name = NameOf(table, column);
    return (is_method(column) || IsPathName(name) ||
            name.EndsWith({"status", "status code", "response code"})) &&
           !ValuesIn(table, column).empty();
  });
  return columns.size() > 1 || std::ranges::any_of(columns, is_method) ? columns : Columns();
}

}  // namespace spillway::trace_table
