#pragma once

#include <string>

#include "lib/workload/trace/lengths.h"
#include "lib/workload/trace/trace.h"

namespace CLI {
class App;
}

namespace spillway {

// The flags that name a trace, cut it, scale it and settle how it is read.
struct TraceFlags {
  std::string path;
  TraceOptions options;
  std::string lengths;

  // Adds the flags to `command`. This object must not move until `command` has been parsed.
  void AddTo(CLI::App& command);
  // Adds the flags that give a language model's requests their tokens.
  void AddLengthsTo(CLI::App& command);

  [[nodiscard]] Result<Trace> Open() const { return Trace::Open(path, options); }
  // The lengths of the requests of `trace`, which was read from `trace_path`.
  [[nodiscard]] Result<Lengths> OpenLengths(const Trace& trace, const std::string& trace_path) const;
};

}  // namespace spillway
