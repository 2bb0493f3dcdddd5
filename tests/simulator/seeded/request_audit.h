#pragma once

#include <algorithm>

#include "simulator/simulation.h"
#include "tests/simulator/seeded/journal.h"

namespace spillway::simulator {

// What is wrong with a request.
enum class Flaw : uint8_t { kNone, kMalformed, kWrongKey, kOverQuota, kPoison };

// Checks one service's requests and calls against its spec and profiles.
class RequestAudit {
 public:
  RequestAudit(const Manifests& manifests, size_t service, Journal& journal)
      : manifests_(manifests), spec_(manifests.services[service]), index_(service), journal_(journal) {}

  // The planner has had the spec as it now stands.
  void OnDecision(const Plan& plan) {
    plan_ = plan;
    planned_accuracy_ = spec_.accuracy;
    // A group's pods stay as they were made.
    for (const Group& group : plan.groups)
      largest_batch_.try_emplace(group.name, LargestProfiled(group, true));
    for (const PlannedEndpoint& endpoint : plan.endpoints) {
      if (endpoint.side != Side::kOld) largest_batch_[endpoint.name] = LargestProfiled(endpoint, false);
    }
    wake_time_ = std::max(wake_time_, plan.wake_time);
  }

  void OnArrival(const Request& request, Flaw flaw, TimePoint now) {
    if (request.id >= requests_.size()) requests_.resize(request.id + 1);
    requests_[request.id] = {.request = request, .arrived = now, .flaw = flaw, .is_open = true};
  }

  [[nodiscard]] Flaw FlawOf(const Ticket& ticket) const { return requests_[ticket.id].flaw; }

  // Edited bounds are owed once something that meets them can answer, other than a canary.
  void FollowBounds(Simulation& simulation) {
    if (bounds_ == spec_.accuracy) return;
    const double enough = std::max(spec_.accuracy.floor.value_or(0), spec_.accuracy.mean.value_or(0));
    const auto serves = [&](const Group& group) {
      return group.side != Side::kNew && group.accuracy >= enough &&
             !simulation.pools().at(group.pool).Ready(KeyOf(index_, group)).empty();
    };
    const auto is_listed = [&](const PlannedEndpoint& endpoint) {
      return endpoint.side != Side::kNew && endpoint.accuracy >= enough &&
             !spec_.FindVariant(endpoint.variant)->endpoints.empty();
    };
    if (std::ranges::any_of(plan_.groups, serves) || std::ranges::any_of(plan_.endpoints, is_listed))
      bounds_ = spec_.accuracy;
  }
  // Until then, whichever floor is lower holds.
  void NoteEdit() {
    if (bounds_ != spec_.accuracy)
      bounds_ = {.floor = std::min(bounds_.floor.value_or(0), spec_.accuracy.floor.value_or(0)), .mean = 0};
  }

  // `pool` is null for an endpoint. `overlap` is whether another dispatcher has calls in flight.
  void OnCall(const Call& call, const PoolState* pool, bool overlap, TimePoint now) {
    if (call.id >= calls_.size()) calls_.resize(call.id + 1);
    Sent& sent = calls_[call.id];
    journal_.Require(!sent.is_open, now, "a call's id was reused while it was in flight");
    const Variant& variant = *spec_.FindVariant(call.backend->variant);
    sent.is_open = true;
    sent.time = now;
    sent.accuracy = variant.accuracy;
    sent.mean = bounds_.mean;
    if (bounds_ != spec_.accuracy) unsettled_minutes_.insert(SecondOf(now) / 60);
    sent.members.clear();
    for (const Ticket& member : call.members) sent.members.push_back(member.id);
    sent.busy = &busy_[pool == nullptr ? call.backend->name : call.backend->name + std::string(call.address)];
    ++*sent.busy;
    sent.is_on_replica = pool != nullptr;
    counts_slots_ = !overlap;
    if (pool == nullptr) {
      CheckEndpoint(call, variant, now);
    } else {
      CheckReplica(call, *pool, now);
    }
    if (!call.members.empty()) CheckAccuracy(call, variant, now);
    CheckMembers(call, now);
  }

  void OnEnding(CallId call, Outcome outcome) {
    calls_[call].is_open = false;
    --*calls_[call].busy;
    for (const RequestId member : calls_[call].members) {
      Open& open = requests_[member];
      if (open.arrived > calls_[call].time || outcome == Outcome::kUnreached ||
          outcome == Outcome::kThrottled)
        continue;
      ++open.runs;
      if (outcome == Outcome::kFailed && calls_[call].is_on_replica) ++open.crashes;
    }
    ending_ = call;
    outcome_ = outcome;
  }

  void OnRequest(const Observer::Request& request) {
    Open& open = requests_[request.id];
    const TimePoint now = request.finished;
    journal_.Require(std::exchange(open.is_open, false), now, "a request ended twice");
    CheckAge(open, now);
    ++finished;
    if (request.batch < 0) return;
    const Sent& call = calls_[ending_];
    journal_.Require(std::ranges::count(call.members, request.id) == 1, now, "a request got another's reply");
    journal_.Require(outcome_ != Outcome::kRejected || call.members.size() == 1, now,
                     "a bad request failed those that it was merged with");
    if (outcome_ != Outcome::kAnswered) return;
    in_time += request.in_time ? 1 : 0;
    if (call.mean) surplus_[{SecondOf(call.time) / 60, *call.mean}] += call.accuracy - *call.mean;
  }

  void Close(TimePoint now) {
    for (const Open& open : requests_) {
      if (open.is_open) CheckAge(open, now);
    }
    for (const auto& [minute, surplus] : surplus_) {
      journal_.Require(surplus > -1e-6 || unsettled_minutes_.contains(minute.first),
                       TimePoint(1min * minute.first),
                       "the mean accuracy of this minute's answers is below {}", minute.second);
    }
  }

  int finished = 0;
  int in_time = 0;

 private:
  struct Open {
    Request request;
    TimePoint arrived;
    Flaw flaw = Flaw::kNone;
    bool is_open = false;
    int runs = 0;
    int crashes = 0;  // Calls of it that a replica did not survive.
  };
  struct Sent {
    bool is_open = false;
    TimePoint time;
    double accuracy = 0;
    std::optional<double> mean;
    std::vector<RequestId> members;
    int* busy = nullptr;
    bool is_on_replica = false;
  };

  [[nodiscard]] int LargestProfiled(const Backend& backend, bool is_from_template) const {
    const Variant& variant = *spec_.FindVariant(backend.variant);
    int largest = 1;
    for (const ModelProfile& profile : manifests_.profiles) {
      if (profile.service != spec_.name || profile.variant != variant.name || profile.pool != backend.pool ||
          profile.revision != variant.revision ||
          (is_from_template && profile.template_hash != variant.template_hash))
        continue;
      for (const Shape& shape : profile.shapes) largest = std::max(largest, shape.batches.back().size);
    }
    return largest;
  }

  void CheckEndpoint(const Call& call, const Variant& variant, TimePoint now) {
    journal_.Require(std::ranges::count(variant.endpoints, call.endpoint->url, &Endpoint::url) > 0, now,
                     "a call went to {}, which the service does not list", call.endpoint->url);
    const auto planned = std::ranges::find(plan_.endpoints, call.endpoint->name, &PlannedEndpoint::name);
    journal_.Require(
        planned != plan_.endpoints.end() &&
            (!counts_slots_ || *calls_[call.id].busy <= planned->max_instances * planned->concurrency),
        now, "{} has more calls than its part of the pool's concurrency", call.endpoint->url);
  }

  void CheckReplica(const Call& call, const PoolState& pool, TimePoint now) {
    const auto pod = std::ranges::find(pool.pods, call.address, &PoolState::Pod::name);
    journal_.Require(
        pod != pool.pods.end() && pod->ready && !pod->terminating && pod->group.ends_with(call.backend->name),
        now, "a call went to replica {}, which is not serving", call.address);
    journal_.Require(!counts_slots_ || *calls_[call.id].busy <= call.backend->concurrency, now,
                     "replica {} has more calls than it runs at once", call.address);
  }

  void CheckAccuracy(const Call& call, const Variant& variant, TimePoint now) {
    journal_.Require(variant.accuracy >= bounds_.floor.value_or(0), now, "{} serves, and is below the floor",
                     variant.name);
    if (planned_accuracy_ != AccuracyBounds() || variant.accuracy == spec_.variants[0].accuracy) return;
    // What an earlier spec allowed goes on serving until its replacement is Ready.
    const Group* group = plan_.FindGroup(call.backend->name);
    journal_.Require(group != nullptr && group->retiring, now, "{} serves, and only the best variant may",
                     variant.name);
  }

  void CheckMembers(const Call& call, TimePoint now) {
    int rows = 0;
    for (const Ticket& member : call.members) {
      const Open& open = requests_[member.id];
      const uint64_t key = open.request.merge_key;
      rows += open.request.rows;
      journal_.Require(open.request.repeatable || open.runs == 0, now, "a request ran twice unasked");
      journal_.Require(open.crashes < 2, now, "a request was sent on after two replicas had failed with it");
      journal_.Require(open.flaw != Flaw::kOverQuota || open.runs < 4, now,
                       "one caller's 429 was tried again and again");
      journal_.Require(open.flaw != Flaw::kWrongKey || call.endpoint == nullptr, now,
                       "a caller whom the replicas refuse was sent to an endpoint");
      journal_.Require(open.is_open, now, "a request was sent after it had ended");
      journal_.Require(
          call.members.size() == 1 || (key != 0 && key == requests_[call.members[0].id].request.merge_key),
          now, "requests were merged that may not be");
    }
    journal_.Require(call.members.size() <= 1 || rows <= largest_batch_.at(call.backend->name), now,
                     "{} rows were merged, past the profile's sizes", rows);
  }

  // Enough for its wait, and for every try to hang until it times out.
  void CheckAge(const Open& open, TimePoint now) {
    journal_.Require(now - open.arrived < 4min + wake_time_ + (100 * spec_.slo.latency), now,
                     "a request has not ended in {:.0f} s", (now - open.arrived).count());
  }

  const Manifests& manifests_;
  const InferenceService& spec_;
  size_t index_;
  Journal& journal_;

  Plan plan_;
  Seconds wake_time_{};  // The longest of any plan.
  AccuracyBounds planned_accuracy_;
  AccuracyBounds bounds_ = spec_.accuracy;    // Those that are owed.
  std::set<int64_t> unsettled_minutes_;       // In which calls were sent before edited bounds were owed.
  std::map<std::string, int> largest_batch_;  // By back end.
  std::map<std::string, int> busy_;           // By endpoint or replica.
  std::vector<Open> requests_;
  std::vector<Sent> calls_;
  bool counts_slots_ = true;
  CallId ending_ = 0;
  Outcome outcome_ = Outcome::kAnswered;
  std::map<std::pair<int64_t, double>, double>
      surplus_;  // Of accuracy, by minute sent and the mean asked for.
};

}  // namespace spillway::simulator
