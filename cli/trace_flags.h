#pragma once

#include <string>

#include "lib/workload/trace/lengths.h"
#include "lib/workload/trace/prometheus/query.h"
#include "lib/workload/trace/trace.h"

namespace CLI {
class App;
}

namespace spillway {

// The flags that name a trace or a query for one, cut it, scale it and settle how it is read.
struct TraceFlags {
  std::string path;
  PrometheusQuery prometheus;
  TraceOptions options;
  std::string lengths;

  // Adds the flags to `command`. This object must not move until `command` has been parsed.
  void AddTo(CLI::App& command);
  // Adds the flags that give a language model's requests their tokens.
  void AddLengthsTo(CLI::App& command);

  // What to call the trace in a message.
  [[nodiscard]] std::string Name() const { return path.empty() ? "the query's answer" : path; }
  [[nodiscard]] Result<Trace> Open() const { return Open(options); }
  [[nodiscard]] Result<Trace> Open(const TraceOptions& how) const;
  // The options for a trace that becomes a history, in which a gap is unknown unless the user calls it
  // silence.
  [[nodiscard]] TraceOptions ForHistory() const;
  // The lengths of the requests of `trace`, which was read from `trace_path`.
  [[nodiscard]] Result<Lengths> OpenLengths(const Trace& trace, const std::string& trace_path) const;
};

}  // namespace spillway
