#pragma once

#include <map>
#include <memory>

#include "profiler/bench/batches.h"
#include "profiler/bench/server_bench.h"

namespace spillway::profiler {

// Measures a real server that runs batches, over HTTP.
class HttpBench : public Bench, public ServerBench {
 public:
  HttpBench(net::EventLoop& loop, std::unique_ptr<Host> host, Batches batches, BenchSettings settings)
      : ServerBench(loop, std::move(host), std::move(settings)), batches_(std::move(batches)) {}

  Attempt<Reading> Measure(const Setup& setup, int size, const Effort& effort) override;
  Attempt<double> Score(const Setup& setup, const Setup& baseline) override;
  // The reply to each sample, sent alone.
  Result<Scorer::Replies> Replies(const Setup& setup);
  // How much longer a call to a serverless function takes when it has to start an instance. Fails if every
  // call found a warm instance.
  Result<Seconds> ColdStart(const Setup& setup);

 private:
  struct Timed;
  class ClosedLoop;

  void ForgetServer() override { single_replies_.clear(); }
  bool Serves() override { return Post(batches_.Of({served_sample_})).ok(); }

  Result<Reading> Run(const Setup& setup, int size, const Effort& effort);
  Result<Timed> Drive(const std::vector<Batch>& batches, int concurrency, int calls, Seconds time);
  Result<> CheckAnswers(const std::vector<Batch>& batches, const std::vector<std::string>& replies,
                        size_t samples);
  Result<std::string> ReplyTo(size_t sample);
  Result<std::string> Post(const Result<Batch>& batch);
  void NoteServed(const Batch& batch);

  Batches batches_;
  size_t served_sample_ = 0;  // One that the server has answered, if it has answered any.
  // The running server's replies to unbatched samples, by sample.
  std::map<size_t, std::string> single_replies_;
  std::pair<Labels, Scorer::Replies> baseline_;  // The baseline setup's parameters and replies.
};

}  // namespace spillway::profiler
