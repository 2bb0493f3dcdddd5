#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "gateway/dispatch/dispatcher.h"

namespace spillway {

inline Group Nodes(const std::string& name, Seconds each, double accuracy = 0) {
  return {Backend{.name = name, .variant = name, .accuracy = accuracy, .batches = {{1, each, each}}}};
}

inline PlannedEndpoint Function(Seconds each, int warm) {
  PlannedEndpoint endpoint{Backend{.name = "function", .batches = {{1, each, each}}, .startup = 3s}};
  endpoint.warm = warm;
  endpoint.max_instances = 100;
  endpoint.max_payload_bytes = 1000;
  endpoint.idle_lifetime = 100s;
  endpoint.tariff.per_call = 0.001;
  return endpoint;
}

// A dispatcher whose calls take the time that the plan says, unless a test says otherwise.
class Harness : public Dispatcher::Sink {
 public:
  struct Sent {
    std::string backend;
    std::string address;
    std::vector<RequestId> requests;
    TimePoint at;
    bool cold = false;
    CallId id = 0;
    Seconds paid_for{};
    bool timed_out = false;
  };
  struct Ended {
    Verdict verdict;
    std::string backend;  // Empty if it was refused.
    Seconds latency;
  };

  void Add(const Group& group, int replicas) {
    routes.plan.groups.push_back(group);
    for (int i = 0; i < replicas; ++i) routes.replicas[group.name].push_back(group.name + std::to_string(i));
    Route();
  }
  // Also waits for its instances to be warm.
  void Add(const PlannedEndpoint& endpoint) {
    routes.plan.endpoints.push_back(endpoint);
    Route();
    Run(5s);
    sent.clear();
  }
  void Route() { dispatcher.SetRoutes(routes, now); }

  // Returns the id of the last.
  RequestId Submit(int count = 1, Request request = {.merge_key = 1}) {
    for (int i = 0; i < count; ++i) {
      request.id = arrivals_.size();
      request.arrived = arrivals_.emplace_back(now);
      dispatcher.Submit(request, now);
    }
    return request.id;
  }

  void Run(Seconds duration) {
    for (const TimePoint end = now + duration; now < end;) {
      now = std::min({end, dispatcher.NextWake(), in_flight_.empty() ? kNever : in_flight_.begin()->first});
      if (in_flight_.empty() || in_flight_.begin()->first > now) {
        dispatcher.Advance(now);
        continue;
      }
      const auto [call, index] = in_flight_.extract(in_flight_.begin()).mapped();
      completing_ = sent[index].backend;
      dispatcher.Complete(call, sent[index].timed_out ? Outcome::kFailed : outcome(sent[index]), now);
    }
  }

  // Submits one request after each `gap`.
  void Load(Seconds duration, Seconds gap, const Request& request = {.merge_key = 1}) {
    for (const TimePoint end = now + duration; now < end; Run(gap)) Submit(1, request);
  }

  [[nodiscard]] int CallsTo(std::string_view address) const {
    return static_cast<int>(std::ranges::count(sent, address, &Sent::address));
  }
  [[nodiscard]] int CallsWith(RequestId request) const {
    return static_cast<int>(std::ranges::count_if(
        sent, [&](const Sent& call) { return std::ranges::count(call.requests, request) > 0; }));
  }
  // All whole seconds so far, added up.
  Traffic Total() {
    Traffic total;
    const Statistics statistics = dispatcher.Report(0, now);
    for (const Traffic& second : statistics.seconds) total += second;
    return total;
  }

  [[nodiscard]] int InTimeAt(std::string_view backend) const {
    return static_cast<int>(std::ranges::count_if(ended, [&](const auto& entry) {
      return entry.second.backend == backend && entry.second.latency <= routes.slo.latency;
    }));
  }

  void Send(const Call& call) override {
    Sent& record = sent.emplace_back(call.backend->name, std::string(call.address), std::vector<RequestId>{},
                                     now, call.cold, call.id, call.paid_for);
    for (const Ticket& member : call.members) record.requests.push_back(member.id);
    const Seconds planned =
        LatencyAt(call.backend->batches, call.rows).p50 + (call.cold ? call.backend->startup : 0s);
    const Seconds takes = planned * slowdown(record);
    record.timed_out = call.is_trial && takes > call.timeout;
    in_flight_.emplace(now + (record.timed_out ? call.timeout : takes), std::pair(call.id, sent.size() - 1));
  }

  void Finish(RequestId request, Verdict verdict) override {
    const Ended ending{verdict, verdict == Verdict::kReply ? completing_ : "", now - arrivals_[request]};
    if (!ended.emplace(request, ending).second) ++ended_twice;
  }

  TimePoint now{1000s};
  Routes routes{.slo = {.latency = 300ms}};
  Dispatcher dispatcher{*this, now};
  std::function<Outcome(const Sent&)> outcome = [](const Sent&) { return Outcome::kAnswered; };
  std::function<double(const Sent&)> slowdown = [](const Sent&) { return 1.0; };
  std::vector<Sent> sent;
  std::map<RequestId, Ended> ended;
  int ended_twice = 0;

 private:
  std::vector<TimePoint> arrivals_;
  std::multimap<TimePoint, std::pair<CallId, size_t>> in_flight_;
  std::string completing_;
};

}  // namespace spillway
