#include "cli/trace_flags.h"

#include "cli/flags.h"
#include "cli/server_flags.h"

namespace spillway {
namespace {

RowCondition ParseCondition(const std::string& text) {
  const size_t sign = text.find('=');
  const bool is_negated = sign != std::string::npos && text.substr(0, sign).ends_with('!');
  const std::string_view column = Trim(std::string_view(text).substr(0, is_negated ? sign - 1 : sign));
  if (sign == std::string::npos || column.empty())
    throw CLI::ValidationError("--where", "write it as COLUMN=VALUE or COLUMN!=VALUE");
  return {std::string(column), std::string(Trim(text.substr(sign + 1))), is_negated};
}

CLI::Option* AddWhere(CLI::App& command, std::vector<RowCondition>& where) {
  const auto set = [&where](const std::vector<std::string>& texts) {
    std::ranges::transform(texts, std::back_inserter(where), ParseCondition);
  };
  return command
      .add_option_function<std::vector<std::string>>(
          "--where", set, "Uses only such rows; != leaves them out, and a final * is any ending")
      ->type_name("COLUMN=VALUE")
      ->allow_extra_args(false);
}

// Returns the flag --prometheus.
CLI::Option* AddPrometheusFlags(CLI::App& command, PrometheusQuery& query) {
  CLI::Option* url = AddText(command, "--prometheus", query.url, "URL",
                             "Where the server is, such as http://localhost:9090");
  CLI::Option* text =
      AddText(command, "--query", query.query, "PROMQL", "Such as 'sum(rate(http_requests_total[2m]))'");
  const std::initializer_list<CLI::Option*> details = {
      text,
      AddParsed(command, "--range", query.range, ParsePromQlDuration, "How much to ask for, such as 6h or 7d")
          ->type_name("DURATION")
          ->default_str(std::format("{}d", query.range / 24h)),
      AddTime(command, "--until", query.until, "Where that range ends; default: now"),
      AddDuration(command, "--step", query.step, "The width of the bins")
          ->default_str(FormatDuration(query.step)),
      AddHeaders(command, "--prometheus-header", query.headers, "Sent with every query")
          ->allow_extra_args(false)};
  for (CLI::Option* detail : details) detail->needs(url);
  const std::string heading = "To ask Prometheus, in place of --trace";
  InGroup(heading, details);
  return url->needs(text)->group(heading);
}

}  // namespace

void TraceFlags::AddTo(CLI::App& command) {
  CLI::Option* file =
      AddText(command, "--trace", path, "FILE",
              "Counts per bin, a log of requests, or an export from Prometheus, Grafana or the like");
  AddPrometheusFlags(command, prometheus)->excludes(file);
  command.callback([this] {
    if (path.empty() && prometheus.url.empty()) throw CLI::RequiredError("--trace or --prometheus");
  });
  command.add_option("--scale", options.scale, "Multiplies the traffic")->capture_default_str();
  AddDuration(command, "--from", options.from, "Skips this much of the trace, such as 10h30m");
  AddDuration(command, "--duration", options.duration, "Uses at most this much of the trace");

  InGroup(
      "When a trace is ambiguous",
      {AddChoice(command, "--trace-kind", options.kind,
                 {{"log", TraceKind::kLog},
                  {"counts", TraceKind::kCounts},
                  {"rates", TraceKind::kRates},
                  {"counter", TraceKind::kCounter}},
                 "Whether a row is one request, a bin's count, its requests per second, or a running total"),
       AddList(command, "--time-column", options.time_columns, "NAME",
               "The column of times; repeat for a date and a time of day"),
       command.add_option("--value-column", options.value_columns, "A column of traffic; repeat to add up")
           ->type_name("NAME"),
       AddList(command, "--series-column", options.series_columns, "NAME",
               "A column that names each row's series"),
       AddWhere(command, options.where),
       AddChoice(command, "--gaps", options.gaps, {{"silence", Gaps::kSilence}, {"skip", Gaps::kSkip}},
                 "Whether no requests came in a long gap, or its data was lost"),
       command.add_flag("--sum-rows", options.sum_rows, "Adds up rows that have the same time"),
       AddDuration(command, "--bin", options.bin, "The width of a bin"),
       AddDuration(command, "--time-unit", options.time_unit, "The unit of plain times, such as 1ms"),
       AddChoice(command, "--date-order", options.date_order,
                 {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}}, "How to read 01/02/2026"),
       AddDecimalMark(command, options.decimal_mark)});
}

void TraceFlags::AddLengthsTo(CLI::App& command) {
  InGroup(
      "For a language model",
      {AddText(
           command, "--lengths", lengths, "FILE",
           "Each request takes its tokens from a random row of this; default: from its own row of the trace"),
       command
           .add_option("--prefix-block", options.prefix_block,
                       "The tokens in each block of a column of prefixes")
           ->type_name("N")
           ->check(Between(1, 1'000'000))
           ->capture_default_str()});
}

Result<Trace> TraceFlags::Open(const TraceOptions& how) const {
  return path.empty() ? Trace::Fetch(prometheus, how) : Trace::Open(path, how);
}

TraceOptions TraceFlags::ForHistory() const {
  TraceOptions how = options;
  if (how.gaps != Gaps::kSilence) how.gaps = Gaps::kUnknown;
  return how;
}

Result<Lengths> TraceFlags::OpenLengths(const Trace& trace, const std::string& trace_path) const {
  if (!lengths.empty()) return Lengths::OpenSample(lengths, options);
  if (trace.bin() == 0s) return Lengths::OpenLog(trace_path, options);
  return Fail(
      "{} has {}, and a language model's requests need tokens too; give a file of them with --lengths",
      trace_path, trace.reading());
}

}  // namespace spillway
