#include "profiler/bench/http_bench.h"

#include <algorithm>
#include <set>
#include <utility>

#include "lib/protocols/merged_answers.h"
#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

constexpr int kMaxCallsInRun = 2'000'000;
constexpr size_t kKeptReplies = 64;
constexpr Seconds kShortestCall = 1us;

}  // namespace

struct HttpBench::Timed {
  std::vector<Seconds> latencies;
  std::vector<std::string> replies;  // The replies to the first batches.
  double input_bytes = 0;
  Seconds elapsed{};
};

// Keeps a fixed number of calls in flight, each starting when another ends. The last calls are not timed,
// because they finish on a server that is no longer fully loaded. Each call shares ownership of this object.
class HttpBench::ClosedLoop : public std::enable_shared_from_this<ClosedLoop> {
 public:
  ClosedLoop(HttpBench& bench, const std::vector<Batch>& batches, int calls, Seconds time)
      : bench_(bench), batches_(batches), calls_(calls), time_(time), start_(bench.loop_.Now()) {}

  void SendNext() {
    const size_t index = sent_++ % batches_.size();
    net::Request request{.target = batches_[index].target,
                         .headers = bench_.settings_.headers,
                         .body = batches_[index].body.bytes};
    ++in_flight_;
    bench_.Send(std::move(request),
                [self = shared_from_this(), index, sent = bench_.loop_.Now()](
                    Result<net::Response> response) { self->OnDone(index, sent, std::move(response)); });
  }

  Timed timed;
  std::optional<Failure> failure;

 private:
  void OnDone(size_t index, TimePoint sent, Result<net::Response> response) {
    if (bench_.aborted_) return;
    const TimePoint now = bench_.loop_.Now();
    --in_flight_;
    if (!failure) failure = FailureOf(response);
    if (!failure && !enough_) Record(index, now - sent, std::move(response->body));
    timed.elapsed = now - start_;
    const int done = static_cast<int>(timed.latencies.size());
    enough_ = enough_ || (done >= calls_ && timed.elapsed >= time_) || done >= kMaxCallsInRun;
    if (!failure && !enough_) return SendNext();
    if (in_flight_ == 0) bench_.loop_.Stop();
  }

  void Record(size_t index, Seconds latency, std::string reply) {
    bench_.NoteServed(batches_[index]);
    timed.latencies.push_back(std::max(latency - bench_.settings_.network_delay, kShortestCall));
    for (const size_t sample : batches_[index].samples) {
      timed.input_bytes += static_cast<double>(bench_.batches_.InputBytes(sample));
    }
    if (index >= kKeptReplies) return;
    timed.replies.resize(std::max(timed.replies.size(), index + 1));
    timed.replies[index] = std::move(reply);
  }

  HttpBench& bench_;
  const std::vector<Batch>& batches_;
  int calls_;
  Seconds time_;
  TimePoint start_;
  size_t sent_ = 0;
  int in_flight_ = 0;
  bool enough_ = false;
};

Attempt<Reading> HttpBench::Measure(const Setup& setup, int size, const Effort& effort) {
  return Persist([&] { return Run(setup, size, effort); });
}

Attempt<double> HttpBench::Score(const Setup& setup, const Setup& baseline) {
  if (settings_.scorer.NeedsBaseline() &&
      (baseline_.second.empty() || baseline_.first != baseline.parameters)) {
    Result<Scorer::Replies> replies = Replies(baseline);
    // A failure of the baseline is a finding about `setup` only if `setup` is the baseline.
    if (!replies.ok()) return setup == baseline ? Conclude<double>(replies.error()) : replies.error();
    baseline_ = {baseline.parameters, *std::move(replies)};
  }
  const Result<Scorer::Replies> replies = Replies(setup);
  if (!replies.ok()) return Conclude<double>(replies.error());
  return Conclude(settings_.scorer.Score(*replies, baseline_.second, [this] { return Pause(); }));
}

Result<Scorer::Replies> HttpBench::Replies(const Setup& setup) {
  if (const Result<> ready = Ensure(setup); !ready.ok()) return ready.error();
  Scorer::Replies replies;
  while (replies.size() < batches_.samples()) {
    Result<std::string> reply = ReplyTo(replies.size());
    if (!reply.ok()) return reply.error();
    replies.push_back(*std::move(reply));
  }
  return replies;
}

// A burst of more calls than there are warm instances forces a cold start. Repeating the burst gives the
// time without one.
Result<Seconds> HttpBench::ColdStart(const Setup& setup) {
  // A smaller difference is not taken for a cold start: a first call also has to open a connection.
  constexpr Seconds kShortestColdStart = 300ms;
  constexpr int kLargestBurst = 16;
  if (const Result<> ready = Ensure(setup); !ready.ok()) return ready.error();
  const Result<std::vector<Batch>> batches = batches_.Typical(batches_.rows(), 1);
  if (!batches.ok()) return batches.error();
  for (int burst = 1; burst <= kLargestBurst; burst *= 4) {
    const Result<Timed> first = Drive(*batches, burst, 1, 0s);
    const Result<Timed> warm = first.ok() ? Drive(*batches, burst, 1, 0s) : first.error();
    finding_.reset();
    if (!warm.ok()) return warm.error();
    const Seconds extra = first->elapsed - warm->elapsed;
    if (extra > std::max(kShortestColdStart, warm->elapsed)) return extra;
  }
  return Fail("endpoint {} was warm; wait until it has been idle, or give its cold start with --startup",
              setup.endpoint);
}

Result<Reading> HttpBench::Run(const Setup& setup, int size, const Effort& effort) {
  if (const Result<> ready = Ensure(setup); !ready.ok()) return ready.error();
  const int calls = std::max(effort.calls, 2 * setup.concurrency);
  const Result<std::vector<Batch>> batches = batches_.Typical(size, calls);
  if (!batches.ok()) return batches.error();
  if (effort.tries_longest) {
    const Result<std::string> reply = Post(batches_.Longest(size));
    if (finding_) finding_->detail += ", with the longest sample";
    if (!reply.ok()) return reply.error();
  }
  if (effort.warm_up_calls > 0) {
    const Result<Timed> warm_up =
        Drive(*batches, setup.concurrency, effort.warm_up_calls * setup.concurrency, 0s);
    if (!warm_up.ok()) return warm_up.error();
  }

  const std::optional<Footprint> before = host_->Measure();
  MeteredRun metered(settings_.meters);
  const Result<Timed> timed = Drive(*batches, setup.concurrency, calls, effort.time);
  const Usage usage = metered.Finish();
  const std::optional<Footprint> after = host_->Measure();
  if (!timed.ok()) return timed.error();
  if (size > batches_.rows()) {
    const Result<> equal = CheckAnswers(*batches, timed->replies, effort.checked_samples);
    if (!equal.ok()) return equal.error();
  }

  Reading reading = Summarise(timed->latencies);
  if (reading.p50 <= kShortestCall) {
    return Fail("calls take less than the pool's networkDelay, {}; correct it",
                FormatDuration(settings_.network_delay));
  }
  reading.input_bytes_per_row = timed->input_bytes / reading.calls / size;
  reading.startup = startup_;
  reading.usage = usage;
  if (after) reading.usage.peak_memory_bytes = after->peak_memory_bytes;
  // The kernel counts CPU time in hundredths of a second.
  if (before && after && timed->elapsed >= 200ms) {
    const double cores = Amount(setup.resources, "cpu");
    const double busy =
        (after->cpu_time - before->cpu_time) / timed->elapsed / (cores > 0 ? cores : AvailableCores());
    reading.usage.cpu = std::clamp(busy, 0.0, 1.0);
  }
  return reading;
}

Result<HttpBench::Timed> HttpBench::Drive(const std::vector<Batch>& batches, int concurrency, int calls,
                                          Seconds time) {
  if (aborted_) return *aborted_;
  const auto run = std::make_shared<ClosedLoop>(*this, batches, calls, time);
  for (int i = 0; i < concurrency; ++i) run->SendNext();
  loop_.Run();
  if (aborted_) return *aborted_;
  if (run->failure) return Found(*run->failure);
  return std::move(run->timed);
}

Result<> HttpBench::CheckAnswers(const std::vector<Batch>& batches, const std::vector<std::string>& replies,
                                 size_t samples) {
  using enum protocols::MergedAnswers::Verdict;
  protocols::MergedAnswers answers(settings_.tolerance);
  std::vector<size_t> added;
  std::set<size_t> checked;
  for (size_t i = 0; i < replies.size() && (checked.size() < samples || !answers.IsTelling()); ++i) {
    if (replies[i].empty()) continue;
    const auto parts = batches_.Split(batches[i], replies[i]);
    if (!parts.ok()) return Found({.reason = "AnswersDiffer", .detail = parts.error().message});
    answers.StartCall();
    for (size_t row = 0; row < parts->bodies.size(); ++row) {
      const size_t sample = batches[i].samples[row];
      const Result<std::string> reply = ReplyTo(sample);
      if (!reply.ok()) return reply.error();
      const std::string& part = parts->bodies[row].bytes;
      // A reply that has NaN in it is not JSON, and is compared as text.
      if (const Json alone = batches_.Substance(sample, *reply); alone.is_discarded()) {
        answers.Add(Trim(*reply), Trim(part));
      } else {
        answers.Add(alone, batches_.Substance(sample, part));
      }
      added.push_back(sample);
      checked.insert(sample);
    }
  }
  const auto [verdict, answer, detail] = answers.Judge();
  if (verdict == kSame) return {};
  if (verdict == kAllOne) {
    return Found({.reason = "Unverified",
                  .detail = "swapped rows would not show; give samples of one shape whose answers differ"});
  }
  return Found(
      {.reason = verdict == kDiffer ? "AnswersDiffer" : "Unverified",
       .detail = std::format("sample {} {}; {}see --tolerance", added[answer] + 1, detail,
                             verdict == kDiffer ? "" : "give samples whose answers differ more, or ")});
}

Result<std::string> HttpBench::ReplyTo(size_t sample) {
  if (const auto known = single_replies_.find(sample); known != single_replies_.end()) return known->second;
  Result<std::string> reply = Post(batches_.Of({sample}));
  if (finding_) finding_->detail += std::format(", for sample {}", sample + 1);
  if (!reply.ok()) return reply;
  return single_replies_[sample] = batches_.AsJson(sample, *std::move(reply));
}

Result<std::string> HttpBench::Post(const Result<Batch>& batch) {
  if (!batch.ok()) return batch.error();
  Result<net::Response> response = Call({.target = batch->target, .body = batch->body.bytes});
  if (aborted_) return *aborted_;
  if (const std::optional<Failure> failure = FailureOf(response)) return Found(*failure);
  NoteServed(*batch);
  return std::move(response->body);
}

void HttpBench::NoteServed(const Batch& batch) {
  if (!std::exchange(has_served_, true)) served_sample_ = batch.samples.front();
}

}  // namespace spillway::profiler
