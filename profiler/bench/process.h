#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/resources.h"
#include "lib/api/units.h"

namespace spillway::profiler {

// A program to run as a child process.
struct Command {
  std::vector<std::string> arguments;
  Labels environment;  // Added to this process's own.
  int cores = 0;       // If above zero, the number of cores that the command is confined to.
};

// What a server has used since it started.
struct Footprint {
  Seconds cpu_time{};
  double peak_memory_bytes = 0;
};

// A child process and whatever it starts in its process group. All of them end when this is destroyed, or
// when this program dies.
class Process {
 public:
  static Result<std::unique_ptr<Process>> Start(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // The exit status as a shell gives it: 128 plus the signal, if one ended the process. Nullopt
  // while it runs.
  [[nodiscard]] std::optional<int> ExitStatus() const;
  // Waits up to `timeout` for the exit status.
  [[nodiscard]] std::optional<int> Wait(Seconds timeout) const;
  // The last few kilobytes of its standard output, and of its standard error.
  [[nodiscard]] std::string Output() const;
  [[nodiscard]] std::string Errors() const;
  // The CPU time and memory used, summed over the process group.
  [[nodiscard]] Footprint Measure() const;

 private:
  struct Closer {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };
  using File = std::unique_ptr<std::FILE, Closer>;

  Process() = default;

  File output_{std::tmpfile()};
  File errors_{std::tmpfile()};
  pid_t id_ = -1;
  pid_t guard_ = -1;
  int lifeline_ = -1;
};

// The cores that this process may use.
int AvailableCores();

// The last line that is not blank.
std::string_view LastLine(std::string_view text);

}  // namespace spillway::profiler
