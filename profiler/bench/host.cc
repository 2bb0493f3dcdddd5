#include "profiler/bench/host.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>

#include "lib/api/replica_environment.h"
#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

Result<int> FindFreePort() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  auto* const any_address = reinterpret_cast<sockaddr*>(&address);
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  if (probe < 0) return Fail("cannot open a socket");
  const bool bound = bind(probe, any_address, length) == 0 && getsockname(probe, any_address, &length) == 0;
  close(probe);
  if (!bound) return Fail("there is no free port on 127.0.0.1");
  return ntohs(address.sin_port);
}

class FixedHost : public Host {
 public:
  explicit FixedHost(net::Access access) : access_(std::move(access)) {}

  Result<> Start(const Setup& /*setup*/) override { return {}; }
  std::optional<net::Access> Address() override { return access_; }

 private:
  net::Access access_;
};

class LocalHost : public Host {
 public:
  LocalHost(std::string command, int largest_batch)
      : command_(std::move(command)), largest_batch_(largest_batch) {}

  Result<> Start(const Setup& setup) override {
    process_.reset();
    const Result<int> port = FindFreePort();
    if (!port.ok()) return port.error();
    const double cores = Amount(setup.resources, "cpu");
    Labels environment =
        ReplicaEnvironment(setup.resources, setup.concurrency, largest_batch_, setup.parameters);
    environment["PORT"] = std::to_string(*port);

    auto process = Process::Start({.arguments = {"/bin/sh", "-c", command_},
                                   .environment = environment,
                                   .cores = static_cast<int>(cores)});
    if (!process.ok()) return process.error();
    process_ = *std::move(process);
    memory_limit_ = Amount(setup.resources, "memory");
    port_ = *port;
    started_ = std::chrono::steady_clock::now();
    return {};
  }

  std::optional<net::Access> Address() override {
    return net::Access{.url = std::format("http://127.0.0.1:{}", port_)};
  }
  std::optional<Seconds> Age() override { return std::chrono::steady_clock::now() - started_; }

  std::optional<Failure> Fault(bool suspected) override {
    if (const std::optional<int> status = process_->Wait(suspected ? 2s : 0s)) {
      const std::string errors = process_->Errors();
      // Nothing but the kernel, when memory runs out, is likely to send SIGKILL.
      const bool memory = *status == 128 + SIGKILL || MentionsOutOfMemory(errors);
      std::string detail = std::format("the command ended with status {}", *status);
      if (!LastLine(errors).empty()) detail += " after " + Quoted(LastLine(errors));
      return Failure{.reason = memory ? kOutOfMemory : "Crashed", .detail = detail};
    }
    const double peak = memory_limit_ > 0 ? process_->Measure().peak_memory_bytes : 0;
    if (peak <= memory_limit_) return std::nullopt;
    return Failure{.reason = kOutOfMemory,
                   .detail = std::format("it used {:.0f}Mi of {}", std::ceil(peak / (1 << 20)),
                                         FormatQuantity(memory_limit_))};
  }

  std::optional<Footprint> Measure() override { return process_->Measure(); }

 private:
  std::string command_;
  int largest_batch_;
  std::unique_ptr<Process> process_;
  int port_ = 0;
  std::chrono::steady_clock::time_point started_;
  double memory_limit_ = 0;
};

}  // namespace

std::unique_ptr<Host> HostAt(net::Access access) { return std::make_unique<FixedHost>(std::move(access)); }

std::unique_ptr<Host> MakeLocalHost(std::string command, int largest_batch) {
  return std::make_unique<LocalHost>(std::move(command), largest_batch);
}

bool MentionsOutOfMemory(std::string_view text) {
  constexpr std::array kSigns = {"out of memory", "outofmemory",        "memoryerror",           "bad_alloc",
                                 "oom when",      "failed to allocate", "cannot allocate memory"};
  const std::string lower = Lowercase(text);
  return std::ranges::any_of(kSigns, [&](const char* sign) { return lower.find(sign) != std::string::npos; });
}

}  // namespace spillway::profiler
