#include "gateway/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <map>

namespace spillway::gateway {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using Bounds = Histogram::BucketBoundaries;

// Counters that differ in one label, each made when it is first counted.
class CountersBy {
 public:
  CountersBy(Family<Counter>& family, std::string label, prometheus::Labels others = {})
      : family_(family), label_(std::move(label)), others_(std::move(others)) {}

  void Count(std::string_view value) {
    auto found = counters_.find(value);
    if (found == counters_.end()) {
      prometheus::Labels labels = others_;
      labels[label_] = value;
      found = counters_.emplace(value, &family_.Add(labels)).first;
    }
    found->second->Increment();
  }

 private:
  Family<Counter>& family_;
  std::string label_;
  prometheus::Labels others_;
  std::map<std::string, Counter*, std::less<>> counters_;
};

std::string_view NameOf(Outcome outcome) {
  if (outcome == Outcome::kAnswered) return "answered";
  if (outcome == Outcome::kRejected || outcome == Outcome::kErrored) return "rejected";
  return IsFailure(outcome) ? "failed" : "throttled";
}

struct Series final : BackendMetrics {
  Series(CountersBy by_code, CountersBy by_outcome, Histogram& batch_rows, Histogram& call_duration,
         Counter& predicted_time, Family<Counter>& token_counts, prometheus::Labels own_labels)
      : answers(std::move(by_code)),
        calls(std::move(by_outcome)),
        rows(batch_rows),
        duration(call_duration),
        predicted(predicted_time),
        tokens(token_counts),
        labels(std::move(own_labels)) {}

  void CountBatch(int batch_rows, const LatencyCurve& profile) override {
    rows.Observe(batch_rows);
    if (!profile.empty()) predicted.Increment(LatencyAt(profile, batch_rows).Mean().count());
  }
  void CountCall(Outcome outcome, Seconds took) override {
    calls.Count(NameOf(outcome));
    duration.Observe(took.count());
  }
  void CountAnswer(int status) override { answers.Count(std::to_string(status)); }
  void CountTokens(const std::string& key, const TokenCounts& counts) override {
    for (const auto& [kind, count] : {std::pair("input", counts.input - counts.cached),
                                      {"cached", counts.cached},
                                      {"output", counts.output}}) {
      prometheus::Labels all = labels;
      all.insert({{"key", key}, {"kind", kind}});
      tokens.Add(all).Increment(count);
    }
  }

  CountersBy answers;
  CountersBy calls;
  Histogram& rows;
  Histogram& duration;
  Counter& predicted;
  Family<Counter>& tokens;
  prometheus::Labels labels;
};

void AddFamily(const prometheus::MetricFamily& more, prometheus::MetricFamily& family) {
  // The seats of a pod have the same objective and the same buffers.
  const bool is_common = family.name.starts_with("spillway_objective_") || family.name.ends_with("_ratio") ||
                         family.name == "spillway_buffered_bytes";
  for (const prometheus::ClientMetric& series : more.metric) {
    const auto sum = std::ranges::find(family.metric, series.label, &prometheus::ClientMetric::label);
    if (sum == family.metric.end()) {
      family.metric.push_back(series);
      continue;
    }
    sum->counter.value += series.counter.value;
    if (!is_common) sum->gauge.value += series.gauge.value;
    // The bounds differ for a moment after an edit of the objective.
    if (sum->histogram.bucket.size() != series.histogram.bucket.size()) continue;
    sum->histogram.sample_count += series.histogram.sample_count;
    sum->histogram.sample_sum += series.histogram.sample_sum;
    for (size_t i = 0; i < series.histogram.bucket.size(); ++i)
      sum->histogram.bucket[i].cumulative_count += series.histogram.bucket[i].cumulative_count;
  }
}

class PrometheusMetrics final : public Metrics {
 public:
  void AddTo(std::vector<prometheus::MetricFamily>& families) const override {
    for (prometheus::MetricFamily& own : registry_->Collect()) {
      const auto known = std::ranges::find(families, own.name, &prometheus::MetricFamily::name);
      known == families.end() ? families.push_back(std::move(own)) : AddFamily(own, *known);
    }
  }

  std::shared_ptr<BackendMetrics> ForBackend(const std::string& variant, const std::string& revision,
                                             const std::string& tier) override {
    const prometheus::Labels labels{{"variant", variant}, {"tier", tier}};
    // Series last as long as the process, so only those that tell revisions apart have that label.
    prometheus::Labels of_revision = labels;
    of_revision["revision"] = revision;
    return std::make_shared<Series>(
        CountersBy(answers_, "code", of_revision), CountersBy(calls_, "outcome", of_revision),
        batch_rows_.Add(labels, Bounds{1, 2, 4, 8, 16, 32, 64, 128, 256}),
        call_duration_.Add(
            of_revision, Bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}),
        predicted_.Add(labels), tokens_, labels);
  }

  void SetObjective(const Objective& objective) override {
    ratio_.Set(objective.percentile / 100);
    objective_.Set(objective.latency.count());
    if (objective.latency != slo_.latency) Rebuild(request_duration_, objective.latency, latency_);
    if (objective.per_token != slo_.per_token) {
      per_token_objective_.Add({}).Set(objective.per_token.count());
      Rebuild(per_token_time_, objective.per_token, per_token_);
    }
    slo_ = objective;
  }

  void SetLevels(const Levels& levels) override {
    waiting_.Set(static_cast<double>(levels.waiting));
    connections_.Set(static_cast<double>(levels.connections));
    buffered_.Set(static_cast<double>(levels.buffered_bytes));
    warm_.Set(levels.warm_instances);
    ejected_.Set(static_cast<double>(levels.ejected));
    dispatching_.Set(levels.dispatching ? 1 : 0);
  }

  void CountTiming(const Timing& timing, bool succeeded) override {
    latency_->Observe(timing.latency.count());
    if (per_token_ != nullptr && timing.per_token > 0s) per_token_->Observe(timing.per_token.count());
    if (!succeeded || !slo_.IsKeptBy(timing)) misses_.Increment();
  }

  void CountAlone(std::string_view reason) override { alone_.Count(reason); }
  void CountRefusal(std::string_view reason) override { refusals_.Count(reason); }
  void CountHop(bool answered) override { hops_.Count(answered ? "answered" : "failed"); }
  void CountAbandoned() override { abandoned_.Increment(); }
  void CountStreamed(int messages) override { streamed_.Increment(messages); }
  void CountColdStart() override { cold_starts_.Increment(); }
  void CountCost(double dollars) override { cost_.Increment(dollars); }
  void CountKeyCost(const std::string& key, const std::string& tier, double dollars) override {
    key_cost_.Add({{"key", key}, {"tier", tier}}).Increment(dollars);
  }

  void SetSlowdowns(const std::map<std::string, IterationParts>& by_variant) override {
    std::set<Gauge*> stale = std::exchange(slowdown_series_, {});
    for (const auto& [variant, parts] : by_variant) {
      for (const auto& [part, ratio] :
           {std::pair("base", parts.base), {"compute", parts.compute}, {"memory", parts.memory}}) {
        Gauge& series = slowdowns_.Add({{"variant", variant}, {"part", part}});
        series.Set(ratio);
        slowdown_series_.insert(&series);
        stale.erase(&series);
      }
    }
    for (Gauge* series : stale) slowdowns_.Remove(series);
  }

 private:
  // Replaces `series` with a histogram that has `objective` as one of its bounds, or with none if that is
  // zero.
  static void Rebuild(Family<Histogram>& family, Seconds objective, Histogram*& series) {
    Bounds bounds;
    for (const double part :
         {1. / 64, 1. / 32, 1. / 16, 0.125, 0.25, 0.5, 0.75, 0.875, 1., 1.25, 1.5, 2., 4., 16.})
      bounds.push_back(part * objective.count());
    if (series != nullptr) family.Remove(series);
    series = objective > 0s ? &family.Add({}, bounds) : nullptr;
  }

  Family<Counter>& Counters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("spillway_" + name).Help(help).Register(*registry_);
  }
  Family<Histogram>& Histograms(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name("spillway_" + name).Help(help).Register(*registry_);
  }
  Family<Gauge>& Gauges(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name("spillway_" + name).Help(help).Register(*registry_);
  }
  Gauge& Level(const std::string& name, const std::string& help) { return Gauges(name, help).Add({}); }

  std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();

  Family<Counter>& answers_ = Counters("answers_total", "Requests that a back end's call answered.");
  Family<Counter>& calls_ = Counters("calls_total", "Calls to back ends.");
  Family<Counter>& predicted_ =
      Counters("call_predicted_seconds_total", "The time that profiles give for those calls.");
  CountersBy alone_{Counters("requests_alone_total", "Requests that were sent without any other."), "reason"};
  CountersBy refusals_{Counters("refusals_total", "Requests that the gateway refused."), "reason"};
  CountersBy hops_{Counters("hops_total", "Requests forwarded to the gateway that dispatches."), "outcome"};
  Counter& misses_ =
      Counters("objective_misses_total", "Requests that were late, failed or refused.").Add({});
  Counter& abandoned_ = Counters("abandoned_requests_total", "Requests whose client left first.").Add({});
  Counter& streamed_ = Counters("stream_messages_total", "Messages after the first on gRPC streams.").Add({});
  Counter& cold_starts_ =
      Counters("cold_starts_total", "Calls that were expected to start an instance.").Add({});
  Counter& cost_ =
      Counters("serverless_cost_dollars_total", "The estimated price of calls to endpoints.").Add({});

  Family<Histogram>& batch_rows_ = Histograms("batch_rows", "Rows in each call to a back end.");
  Family<Histogram>& call_duration_ =
      Histograms("call_duration_seconds", "The time of each call to a back end.");
  Family<Histogram>& request_duration_ = Histograms(
      "request_duration_seconds", "From arrival to answer or first token, for requests under the objective.");
  Histogram* latency_ = nullptr;
  Family<Histogram>& per_token_time_ =
      Histograms("per_token_seconds", "The mean time of each streamed answer's later tokens.");
  Histogram* per_token_ = nullptr;
  Objective slo_;
  Family<Counter>& tokens_ = Counters("tokens_total", "Tokens that back ends read and wrote, by API key.");
  Family<Counter>& key_cost_ = Counters("key_cost_dollars_total", "What each API key's tokens cost.");
  Family<Gauge>& per_token_objective_ =
      Gauges("objective_per_token_seconds", "The service's objective for later tokens.");
  Family<Gauge>& slowdowns_ =
      Gauges("engine_slowdown_ratio", "Each part of an iteration's time over its profile's.");
  std::set<Gauge*> slowdown_series_;

  Gauge& objective_ = Level("objective_latency_seconds", "The service's latency objective.");
  Gauge& ratio_ = Level("objective_ratio", "The share of requests that must be in time.");
  Gauge& waiting_ = Level("waiting_requests", "Requests that are queued.");
  Gauge& connections_ = Level("client_connections", "Open connections from clients and other gateways.");
  Gauge& buffered_ = Level("buffered_bytes", "Bytes of requests and answers in progress.");
  Gauge& warm_ = Level("warm_instances", "Serverless instances believed to be warm.");
  Gauge& ejected_ =
      Level("ejected_replicas", "Replicas that get no traffic for doing worse than their peers.");
  Gauge& dispatching_ =
      Level("gateway_dispatching", "The threads of this gateway that dispatch. 0 if it forwards.");
};

}  // namespace

std::unique_ptr<Metrics> Metrics::Make() { return std::make_unique<PrometheusMetrics>(); }

}  // namespace spillway::gateway
