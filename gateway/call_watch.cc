#include "gateway/call_watch.h"

#include "gateway/header_rules.h"

namespace spillway::gateway {
namespace {

// How long a replica has to answer a probe.
constexpr Seconds kProbeTimeout = 5s;

}  // namespace

void CallWatch::Add(const Call& call, std::shared_ptr<BackendCall> in_flight) {
  if (call.id >= calls_.size()) calls_.resize(call.id + 1);
  const TimePoint due = call.is_trial ? kNever : loop_.Now() + call.timeout;
  calls_[call.id] = {.call = std::move(in_flight), .timeout = call.timeout, .due = due};
}

std::shared_ptr<BackendCall> CallWatch::Remove(CallId call) {
  if (calls_[call].call->streaming()) dispatcher_.NoteProgress(call, loop_.Now());
  return std::move(calls_[call].call);
}

// Stopping a call may start others and grow `calls_`, so this loop uses ids and not references.
void CallWatch::Sweep() {
  for (CallId id = 0; id < calls_.size(); ++id) {
    if (calls_[id].call) Look(id, loop_.Now());
  }
}

void CallWatch::Look(CallId id, TimePoint now) {
  Watched& watched = calls_[id];
  const std::shared_ptr<BackendCall> call = watched.call;
  if (std::exchange(watched.received_bytes, call->received_bytes()) != call->received_bytes() ||
      call->paused()) {
    watched.progressed = now;
    if (call->streaming()) dispatcher_.NoteProgress(id, now);
  }
  // A client that stays too far behind its stream is holding a slot that late requests need.
  if (std::exchange(watched.was_paused, call->paused()) && call->paused() && dispatcher_.has_late())
    return call->Stop();
  if (!dispatcher_.CanPay(id, now))
    return call->Stop({.message = "a call was cut at the cost limit", .code = net::kTimedOut});
  if (now < watched.due) return;

  watched.due += watched.timeout;
  const bool has_progressed = now - watched.progressed < watched.timeout;
  has_progressed || call->order().address.empty() ? Decide(id, has_progressed) : AskReplica(id);
}

void CallWatch::AskReplica(CallId id) {
  const BackendCall::Order& order = calls_[id].call->order();
  const auto answered = [this, id,
                         call = std::weak_ptr(calls_[id].call)](const Result<net::Response>& response) {
    if (!call.expired() && calls_[id].call == call.lock())
      Decide(id, response.ok() && response->status < 500);
  };
  net::Request request = order.destination->ReadyRequest(*order.members[0]->protocol);
  request.headers.Add(kCheckHeader, "alive");
  const auto probe = std::make_shared<net::OwningReceiver>(std::move(request), answered);
  // Send fails for a replica that is no longer Ready, which then counts as not alive.
  if (!order.destination->Send(order.address, probe->View(), kProbeTimeout, probe)) Decide(id, false);
}

void CallWatch::Decide(CallId id, bool is_alive) {
  if (dispatcher_.KeepsWaiting(id, is_alive, loop_.Now())) return;
  const std::shared_ptr<BackendCall> call = calls_[id].call;
  call->Stop({.message = "a call timed out", .code = net::kTimedOut});
}

}  // namespace spillway::gateway
