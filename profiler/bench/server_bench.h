#pragma once

#include "lib/net/http_client.h"
#include "profiler/bench.h"
#include "profiler/bench/host.h"
#include "profiler/bench/meters.h"
#include "profiler/bench/scorer.h"

namespace spillway::profiler {

// How a bench calls, checks and meters a server.
struct BenchSettings {
  net::Headers headers;
  std::string ready_path;
  std::optional<std::string> grpc_model;  // Set if the server is called by gRPC, to its name for the model.
  Seconds call_timeout = 30s;
  Seconds ready_timeout = 5min;
  Seconds network_delay{};          // Subtracted from each call's time.
  std::optional<double> tolerance;  // See protocols::MergedAnswers.
  Scorer scorer;
  std::vector<std::unique_ptr<Meter>> meters;
  // If set, called for each call that was answered or timed out, with its time and the bytes sent and
  // received. It may call Abort.
  std::function<void(Seconds time, size_t bytes)> on_call;
};

// Why a call did not succeed, if it did not.
std::optional<Failure> FailureOf(const Result<net::Response>& response);

// What all benches of a real server share: starting it for a setup, waiting until it is ready, and telling a
// finding about the setup from an error. Each method runs `loop` until it is done.
class ServerBench {
 public:
  ServerBench(net::EventLoop& loop, std::unique_ptr<Host> host, BenchSettings settings)
      : loop_(loop), host_(std::move(host)), settings_(std::move(settings)) {}
  virtual ~ServerBench() = default;

  // Makes the method that is running, and any later one, return `why`. Call from one of the loop's callbacks.
  void Abort(Error why);

 protected:
  // Short enough not to show in a server's start-up time.
  static constexpr Seconds kShortestPause = 50ms;

  // Has a server of `setup` running and ready.
  Result<> Ensure(const Setup& setup);
  void Send(net::Request request, net::HttpClient::Done done);
  Result<net::Response> Call(net::Request request);
  Result<> Pause(Seconds time = kShortestPause);

  // Records `failure` as a finding about the setup, and returns an error that stops the current measurement.
  Error Found(Failure failure);

  // Turns the result of a measurement into a finding, if one was recorded or the server shows a fault.
  template <typename T>
  Attempt<T> Conclude(const Result<T>& result) {
    std::optional<Failure> finding = std::exchange(finding_, std::nullopt);
    if (aborted_) return *aborted_;
    if (!result.ok() && !finding) return result.error();
    // A server's connections break a moment before its process is seen to end.
    const bool broke = finding && finding->reason == "Crashed";
    if (std::optional<Failure> fault = host_->Fault(broke)) finding = std::move(fault);
    if (!finding) return {*result};
    running_.reset();
    return {*finding};
  }

  // Concludes `measure`, which is repeated for as long as its server is taken away.
  auto Persist(const auto& measure) {
    while (true) {
      auto attempt = Conclude(measure());
      const Failure* failure = attempt.ok() ? std::get_if<Failure>(&*attempt) : nullptr;
      if (failure == nullptr || failure->reason != kTakenAway) return attempt;
    }
  }

  net::EventLoop& loop_;
  std::unique_ptr<Host> host_;
  BenchSettings settings_;
  std::optional<net::Function> client_;
  std::optional<Seconds> startup_;
  bool has_served_ = false;
  std::optional<Failure> finding_;
  std::optional<Error> aborted_;

 private:
  // Called when the server is about to be replaced.
  virtual void ForgetServer() {}
  // Whether the server answers a request now. It is one that it has answered before, if there is any.
  virtual bool Serves() = 0;

  Result<> AwaitReady();
  Result<bool> IsReady();
  bool ServesTimes(int times);

  std::optional<Setup> running_;
  std::string last_refusal_;  // Why the last request that tried the server's readiness failed.
};

}  // namespace spillway::profiler
