#pragma once

#include <string>

#include "lib/workload/trace/trace.h"

namespace CLI {
class App;
}

namespace spillway {

// The flags that name a trace, cut it, scale it and settle how it is read.
struct TraceFlags {
  std::string path;
  TraceOptions options;

  // Adds the flags to `command`. This object must not move until `command` has been parsed.
  void AddTo(CLI::App& command);
  [[nodiscard]] Result<Trace> Open() const { return Trace::Open(path, options); }
};

}  // namespace spillway
