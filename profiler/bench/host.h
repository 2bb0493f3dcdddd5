#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/net/serverless/function.h"
#include "profiler/bench/process.h"
#include "profiler/reading.h"

namespace spillway::profiler {

// The reason of a Fault that says nothing about the setup, such as an eviction. The measurement is repeated.
inline constexpr const char* kTakenAway = "TakenAway";

// Where the server that is being measured comes from.
class Host {
 public:
  virtual ~Host() = default;

  // Begins to replace the server with one for `setup`.
  virtual Result<> Start(const Setup& setup) = 0;
  // The address at which the server is or will be ready, once that is known.
  virtual std::optional<net::Access> Address() = 0;
  // How long ago the server was started. Nullopt for a server that somebody else runs.
  virtual std::optional<Seconds> Age() { return std::nullopt; }
  // Why the server is no longer fit to measure, or nullopt if it is fit. If a fault is `suspected`, waits a
  // little for it to show.
  virtual std::optional<Failure> Fault(bool /*suspected*/) { return std::nullopt; }
  virtual std::optional<Footprint> Measure() { return std::nullopt; }
};

// A server that somebody else runs.
std::unique_ptr<Host> HostAt(net::Access access);

// Runs a shell command for each setup, confined to the setup's cores and with the environment that a replica
// would have, plus PORT. A server that has used more than the setup's memory is out of memory.
std::unique_ptr<Host> MakeLocalHost(std::string command, int largest_batch);

// Whether `text`, a server's last output, says that its runtime could not allocate memory.
bool MentionsOutOfMemory(std::string_view text);

}  // namespace spillway::profiler
