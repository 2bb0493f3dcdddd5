#include "profiler/bench/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>
#include <thread>

#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

constexpr Seconds kGracePeriod = 3s;
constexpr int kCannotRun = 127;

cpu_set_t OwnCores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

// Chooses the last `count` usable cores, because the first ones tend to handle the machine's interrupts.
cpu_set_t ChooseCores(int count) {
  cpu_set_t cores = OwnCores();
  for (int core = 0; count > 0 && CPU_COUNT(&cores) > count; ++core) CPU_CLR(core, &cores);
  return cores;
}

std::vector<std::string> EnvironmentWith(const Labels& added) {
  std::vector<std::string> entries;
  for (const char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : added) entries.push_back(std::format("{}={}", name, value));
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string EndOf(std::FILE* file) {
  constexpr off_t kKept = 4096;
  std::string text(kKept, '\0');
  const off_t size = lseek(fileno(file), 0, SEEK_CUR);
  text.resize(
      std::max<ssize_t>(0, pread(fileno(file), text.data(), text.size(), std::max<off_t>(0, size - kKept))));
  return text;
}

std::vector<std::string> Words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

// Empty if the process has just gone.
std::string ReadProcFile(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

struct Member {
  std::filesystem::path folder;  // The process's folder in /proc.
  Seconds cpu_time{};            // Includes the time of the children that it has reaped.
};

std::vector<Member> LivingMembers(pid_t group) {
  // Positions in /proc/PID/stat, counted from after the program's name.
  constexpr size_t kState = 0;
  constexpr size_t kGroup = 2;
  constexpr size_t kFirstTime = 11;
  constexpr size_t kLastTime = 14;
  std::vector<Member> members;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    if (!ToNumber(entry->path().filename().string())) continue;
    const std::string stat = ReadProcFile(entry->path() / "stat");
    const std::vector<std::string> fields = Words(stat.substr(stat.rfind(')') + 1));
    if (fields.size() <= kLastTime || fields[kGroup] != std::to_string(group) || fields[kState] == "Z")
      continue;
    double ticks = 0;
    for (size_t i = kFirstTime; i <= kLastTime; ++i) ticks += ToNumber(fields[i]).value_or(0);
    members.push_back({entry->path(), Seconds(ticks / static_cast<double>(sysconf(_SC_CLK_TCK)))});
  }
  return members;
}

void SignalAndWait(pid_t group, int signal) {
  kill(-group, signal);
  const auto deadline = std::chrono::steady_clock::now() + kGracePeriod;
  while (!LivingMembers(group).empty() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(20ms);
}

void Reap(pid_t child) {
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void CloseFrom(int first) {
  for (int descriptor = first; descriptor < FD_SETSIZE; ++descriptor) close(descriptor);
}

// Kills `group` when the other end of `lifeline` closes, which it does however the profiler dies.
[[noreturn]] void Guard(pid_t group, int lifeline) {
  setsid();
  dup2(lifeline, STDIN_FILENO);
  CloseFrom(STDOUT_FILENO);
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) {
  }
  kill(-group, SIGKILL);
  _exit(0);
}

}  // namespace

Result<std::unique_ptr<Process>> Process::Start(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentWith(command.environment);
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  const cpu_set_t cores = ChooseCores(command.cores);

  std::unique_ptr<Process> process(new Process);
  if (process->output_ && process->errors_) process->id_ = fork();
  if (process->id_ < 0)
    return Fail("cannot start {}: {}", arguments.front(), std::generic_category().message(errno));
  // Parent and child both create the process group, so that it exists whichever runs first.
  setpgid(process->id_, 0);
  if (process->id_ > 0) {
    std::array<int, 2> lifeline{};
    if (pipe(lifeline.data()) != 0) return Fail("cannot open a pipe");
    process->guard_ = fork();
    if (process->guard_ == 0) Guard(process->id_, lifeline[0]);
    close(lifeline[0]);
    process->lifeline_ = lifeline[1];
    return process;
  }

  sched_setaffinity(0, sizeof cores, &cores);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(fileno(process->output_.get()), STDOUT_FILENO);
  dup2(fileno(process->errors_.get()), STDERR_FILENO);
  CloseFrom(STDERR_FILENO + 1);
  execvpe(argv.front(), argv.data(), envp.data());
  _exit(kCannotRun);
}

// The leader is reaped last, so that the group's id cannot pass to a stranger before the signals are sent.
Process::~Process() {
  if (id_ < 0) return;
  SignalAndWait(id_, SIGTERM);
  SignalAndWait(id_, SIGKILL);
  close(lifeline_);
  if (guard_ > 0) Reap(guard_);
  Reap(id_);
}

std::optional<int> Process::ExitStatus() const {
  siginfo_t info{};
  if (waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0) return std::nullopt;
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

std::optional<int> Process::Wait(Seconds timeout) const {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!ExitStatus() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(5ms);
  return ExitStatus();
}

std::string Process::Output() const { return EndOf(output_.get()); }

std::string Process::Errors() const { return EndOf(errors_.get()); }

Footprint Process::Measure() const {
  Footprint footprint;
  for (const Member& member : LivingMembers(id_)) {
    footprint.cpu_time += member.cpu_time;
    const std::vector<std::string> status = Words(ReadProcFile(member.folder / "status"));
    const auto peak = std::ranges::find(status, "VmHWM:");
    if (peak != status.end()) footprint.peak_memory_bytes += 1024 * std::stod(*std::next(peak));
  }
  return footprint;
}

int AvailableCores() {
  const cpu_set_t cores = OwnCores();
  return CPU_COUNT(&cores);
}

std::string_view LastLine(std::string_view text) {
  text = Trim(text);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace spillway::profiler
