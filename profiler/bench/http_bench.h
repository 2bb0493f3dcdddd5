#pragma once

#include <map>
#include <memory>

#include "lib/net/http_client.h"
#include "lib/protocols/replies.h"
#include "profiler/bench.h"
#include "profiler/bench/batches.h"
#include "profiler/bench/host.h"
#include "profiler/bench/meters.h"
#include "profiler/bench/scorer.h"

namespace spillway::profiler {

// How an HttpBench calls, checks and meters a server.
struct BenchSettings {
  net::Headers headers;
  std::string ready_path;
  Seconds call_timeout = 30s;
  Seconds ready_timeout = 5min;
  Seconds network_delay{};  // Subtracted from each call's time.
  double tolerance = protocols::kBatchingTolerance;
  Scorer scorer;
  std::vector<std::unique_ptr<Meter>> meters;
  // If set, called for each call that was answered or timed out, with its time and the bytes sent and
  // received. It may call Abort.
  std::function<void(Seconds time, size_t bytes)> on_call;
};

// Measures a real server over HTTP. Each method runs `loop` until it is done.
class HttpBench : public Bench {
 public:
  HttpBench(net::EventLoop& loop, std::unique_ptr<Host> host, Batches batches, BenchSettings settings)
      : loop_(loop), host_(std::move(host)), batches_(std::move(batches)), settings_(std::move(settings)) {}

  Attempt<Reading> Measure(const Setup& setup, int size, const Effort& effort) override;
  Attempt<double> Score(const Setup& setup, const Setup& baseline) override;
  // The reply to each sample, sent alone.
  Result<Scorer::Replies> Replies(const Setup& setup);
  // How much longer a call to a serverless function takes when it has to start an instance. Fails if every
  // call found a warm instance.
  Result<Seconds> ColdStart(const Setup& setup);

  // Makes the method that is running, and any later one, return `why`. Call from one of the loop's callbacks.
  void Abort(Error why);

 private:
  struct Timed;
  class ClosedLoop;

  Result<> Ensure(const Setup& setup);
  Result<> AwaitReady();
  Result<bool> IsReady();
  void Send(net::Request request, net::HttpClient::Done done);
  Result<Reading> Run(const Setup& setup, int size, const Effort& effort);
  Result<Timed> Drive(const std::vector<Batch>& batches, int concurrency, int calls, Seconds time);
  Result<> CheckAnswers(const std::vector<Batch>& batches, const std::vector<std::string>& replies,
                        size_t samples);
  Result<std::string> ReplyTo(size_t sample);
  Result<std::string> Post(const Result<Batch>& batch);
  Result<net::Response> Call(net::Request request);
  Result<> Pause();
  // Records `failure` as a finding about the setup, and returns an error that stops the current measurement.
  Error Found(Failure failure);
  template <typename T>
  Attempt<T> Conclude(const Result<T>& result);

  net::EventLoop& loop_;
  std::unique_ptr<Host> host_;
  Batches batches_;
  BenchSettings settings_;

  std::optional<net::Function> client_;
  std::optional<Setup> running_;
  std::optional<Seconds> startup_;
  bool has_served_ = false;
  // The running server's replies to unbatched samples, by sample.
  std::map<size_t, std::string> single_replies_;
  std::pair<Labels, Scorer::Replies> baseline_;  // The baseline setup's parameters and replies.
  std::optional<Failure> finding_;
  std::optional<Error> aborted_;
};

}  // namespace spillway::profiler
