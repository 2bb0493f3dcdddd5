#include "gateway/dispatch/endpoint_lane.h"

#include <algorithm>

#include "gateway/dispatch/tuning.h"

namespace spillway {

void EndpointLane::Update(const PlannedEndpoint& endpoint, Part part) {
  part_ = part;
  if (endpoint.url != endpoint_.url) idle_.clear();
  endpoint_ = endpoint;
  SetTerms({.prepaid = false,
            .billed_by_call = !endpoint.tariff.per_instance,
            .outside = true,
            .sees_credentials = endpoint.auth.forward_credentials,
            .wires = WiresAt(endpoint.url),
            .max_call_bytes = endpoint.max_payload_bytes,
            .cold_start = endpoint.startup,
            .network_delay = endpoint.network_delay});
  performance.SetProfile(endpoint.batches, endpoint.batch_size, endpoint.network_delay);
}

int EndpointLane::SlotsOf(int granted) const {
  if (failures_in_a_row_ >= tuning::kFailuresToRest) return std::min(granted, 1);
  return heeding_throttle_ ? std::min(granted, std::max(1, throttled_at_.value_or(granted))) : granted;
}

int EndpointLane::idle() const { return resting_ ? 0 : std::clamp(MaxSlots() - busy(), 0, OwnIdle()); }

int EndpointLane::OwnIdle() const {
  const int planned = endpoint_.warm * endpoint_.concurrency;
  return std::max(0, static_cast<int>(idle_.size()) - (part_.before == 0 ? planned - part_.Of(planned) : 0));
}

double EndpointLane::Price(Seconds duration, double bytes) const {
  return endpoint_.tariff.Price(std::max<Seconds>(duration - endpoint_.network_delay, 0s), bytes);
}

double EndpointLane::ShareOf(const Lease& lease, TimePoint now) const {
  if (!endpoint_.tariff.per_instance) return 1;
  if (now == lease.started) return static_cast<double>(instances_) / std::max(1, busy());
  return (shared_ - lease.shared_until) / (now - lease.started);
}

// Calls that end may leave every instance busy with one call, so `instances_` falls only when there are fewer
// calls than instances.
void EndpointLane::Share(int calls_before, int calls, TimePoint now) {
  if (calls_before > 0) shared_ += (now - shared_at_) * instances_ / calls_before;
  shared_at_ = now;
  instances_ = std::clamp(instances_, (calls + endpoint_.concurrency - 1) / endpoint_.concurrency, calls);
}

int EndpointLane::WarmUpsDue(double affordable, TimePoint now) const {
  const int planned =
      SlotsOf(std::min(endpoint_.warm, endpoint_.max_instances) * endpoint_.concurrency) - busy();
  const int wanted = static_cast<int>(std::min<double>(planned, affordable));
  if (resting_ || wanted <= 0) return 0;
  // The only way to reach the stalest instance, or a new one, is to keep all the fresher ones busy.
  const bool enough = wanted <= std::ssize(idle_);
  return enough && now - idle_[idle_.size() - wanted] < kWarmUpAt * endpoint_.idle_lifetime ? 0 : wanted;
}

std::optional<int> EndpointLane::ceiling() const {
  if (failures_in_a_row_ >= tuning::kFailuresToRest) return 0;
  if (!throttled_at_) return std::nullopt;
  return static_cast<int>(*throttled_at_ / part_.size / endpoint_.concurrency);
}

bool EndpointLane::KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) {
  const Seconds age = now - lease.started;
  if (endpoint_.provider == "AwsLambda") return age < tuning::kLongestLambdaCall;
  return overdue.is_awaited && (overdue.is_alive || (!overdue.could_move && age < tuning::kLongestSilence));
}

void EndpointLane::Refresh(TimePoint now) {
  // Instances are given up a second early, since this may not run again for as long.
  while (!idle_.empty() && now + 1s >= idle_.front() + endpoint_.idle_lifetime) idle_.pop_front();
  if (endpoint_.max_warm) {
    const int lasting = *endpoint_.max_warm * endpoint_.concurrency;
    const int kept = part_.before == 0 ? lasting : part_.Of(lasting);
    while (std::ssize(idle_) > std::max(0, kept - busy()) && now - idle_.front() > tuning::kUnkeptLifetime)
      idle_.pop_front();
  }
  const int kept_warm =
      part_.before > 0 && failures_in_a_row_ == 0 ? part_.Of(endpoint_.warm * endpoint_.concurrency) : 0;
  while (std::ssize(idle_) + busy() < kept_warm) idle_.push_back(now);
  resting_ = rest_.IsWaiting(now);
  WakeAt(resting_ ? rest_.until() : kNever);
  if (now - last_throttled_ > tuning::kThrottleHeeded) heeding_throttle_ = false;
  if (now - last_throttled_ > tuning::kThrottleRemembered) throttled_at_.reset();
}

void EndpointLane::Occupy(Lease& lease, const Ticket* /*first*/) {
  Share(busy(), busy() + 1, lease.started);
  lease.shared_until = shared_;
  lease.cold = lease.warm_up ? idle_.empty() : OwnIdle() == 0;
  if (lease.cold) {
    ++starting_;
  } else {
    idle_.pop_back();
  }
}

void EndpointLane::Vacate(const Lease& lease, Outcome outcome, TimePoint now) {
  Share(busy() + 1, busy(), now);
  if (lease.cold) --starting_;
  if (outcome == Outcome::kThrottled) {
    throttled_at_ = busy() + OwnIdle();
    last_throttled_ = now;
    heeding_throttle_ = true;
    if (throttled_at_ == 0) rest_.FailOnce(now, tuning::kRest);
  } else if (outcome == Outcome::kFailed || outcome == Outcome::kUnreached) {
    if (!lease.retry) ++failures_in_a_row_;
    if (!lease.warm_up) request_failed_at_ = now;
    if (failures_in_a_row_ >= tuning::kFailuresToRest) rest_.FailOnce(now, tuning::kRest);
  } else {
    if (!lease.warm_up || now - request_failed_at_ > tuning::kFailureRemembered) {
      failures_in_a_row_ = 0;
      rest_.Succeed();
    }
    idle_.push_back(now);
    if (throttled_at_) throttled_at_ = std::max(*throttled_at_, busy() - starting_ + OwnIdle());
    return;
  }
  Refresh(now);
}

}  // namespace spillway
