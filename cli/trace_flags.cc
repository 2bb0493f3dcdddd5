#include "cli/trace_flags.h"

#include "cli/flags.h"

namespace spillway {

void TraceFlags::AddTo(CLI::App& command) {
  command
      .add_option("--trace", path, "Counts per bin, a request log, a Prometheus answer or a Grafana export")
      ->type_name("FILE")
      ->required();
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
       command.add_option("--time-column", options.time_column, "The column of times")->type_name("NAME"),
       command.add_option("--value-column", options.value_columns, "A column of traffic; repeat to add up")
           ->type_name("NAME"),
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

Result<Lengths> TraceFlags::OpenLengths(const Trace& trace, const std::string& trace_path) const {
  if (!lengths.empty()) return Lengths::OpenSample(lengths, options);
  if (trace.bin() == 0s) return Lengths::OpenLog(trace_path, options);
  return Fail(
      "{} has {}, and a language model's requests need tokens too; give a file of them with --lengths",
      trace_path, trace.reading());
}

}  // namespace spillway
