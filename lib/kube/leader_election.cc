#include "lib/kube/leader_election.h"

#include <spdlog/spdlog.h>

#include <cmath>

#include "lib/kube/clock.h"

namespace spillway::kube {
namespace {

constexpr Resource kLeases{.api_version = "coordination.k8s.io/v1", .plural = "leases"};

std::string HolderOf(const Json& lease) { return TextAt(lease, "/spec/holderIdentity"); }

// `lease`, or a new one if it is null, as held from this moment.
Json Claim(Json lease, const LeaderElection::Options& options) {
  const std::string now = FormatMicroTime(std::chrono::system_clock::now());
  const int transitions =
      lease.is_null() ? 0 : static_cast<int>(NumberAt(lease, "/spec/leaseTransitions")) + 1;
  if (HolderOf(lease) != options.identity) {
    lease["spec"] = {
        {"holderIdentity", options.identity}, {"acquireTime", now}, {"leaseTransitions", transitions}};
  }
  lease["metadata"]["name"] = options.name;
  lease["spec"]["renewTime"] = now;
  lease["spec"]["leaseDurationSeconds"] = static_cast<int>(std::ceil(options.lease_duration.count()));
  return lease;
}

}  // namespace

LeaderElection::LeaderElection(Client& client, Options options)
    : client_(client),
      options_(std::move(options)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

bool LeaderElection::leading() const { return SteadyNow() < leads_until_.load(); }

void LeaderElection::Run(const std::stop_token& stop) {
  bool led = false;
  std::string trouble;
  do {
    const Result<> outcome = Campaign(stop);
    if (stop.stop_requested()) break;
    const std::string message =
        outcome.ok() || outcome.error().code == kConflict ? "" : outcome.error().message;
    if (std::exchange(trouble, message) != message && !message.empty()) {
      spdlog::warn("cannot reach the lease {}: {}", Key(options_.ns, options_.name), message);
    }
    if (led == leading()) continue;
    led = !led;
    spdlog::info("{} {}", options_.identity, led ? "leads" : "no longer leads");
    if (options_.on_change) options_.on_change(led);
  } while (Sleep(options_.retry_period, stop));
  Release();
}

Result<> LeaderElection::Campaign(const std::stop_token& stop) {
  // The leader skips the read: its copy of the Lease is current, and the write fails if it is not.
  if (!leading() || lease_.is_null()) {
    const Result<> read = Call("GET", nullptr, stop);
    if (!read.ok() && read.error().code != kNotFound) return read.error();
  }
  const TimePoint start = SteadyNow();
  if (HeldByAnother(start)) {
    leads_until_ = TimePoint();
    return {};
  }
  Result<> written = Call(lease_.is_null() ? "POST" : "PUT", Claim(lease_, options_), stop);
  if (written.ok()) leads_until_ = start + options_.renew_deadline;
  return written;
}

// Clocks differ between machines, so the times in the Lease are ignored. The Lease expires once it has gone
// unchanged for its duration by our own clock.
bool LeaderElection::HeldByAnother(TimePoint now) const {
  const std::string holder = TextAt(record_, "/holderIdentity");
  return !holder.empty() && holder != options_.identity && now < expires_;
}

void LeaderElection::Release() {
  const bool led = leading();
  leads_until_ = TimePoint();
  // Stopping may have cut a renewal short, so our copy may be stale.
  if (!led || !Call("GET", nullptr, {}).ok() || HolderOf(lease_) != options_.identity) return;
  Json released = lease_;
  released["spec"].update({{"holderIdentity", ""}, {"leaseDurationSeconds", 1}});
  if (const Result<> written = Call("PUT", released, {}); !written.ok()) {
    spdlog::warn("cannot release the lease: {}", written.error().message);
  }
}

Result<> LeaderElection::Call(const std::string& method, const Json& lease, const std::stop_token& stop) {
  const Result<Json> reply = client_.Send(
      {.method = method,
       .path = method == "POST" ? kLeases.Collection(options_.ns) : kLeases.Path(options_.ns, options_.name),
       .content_type = "application/json",
       .body = lease.is_null() ? "" : Dump(lease),
       .timeout = options_.renew_deadline / 2,
       .stop = stop});
  lease_ = reply.ok() ? *reply : Json();
  if (!reply.ok()) return reply.error();
  if (std::exchange(record_, At(lease_, "/spec")) != At(lease_, "/spec")) {
    expires_ = SteadyNow() + Seconds(NumberAt(lease_, "/spec/leaseDurationSeconds"));
  }
  return {};
}

}  // namespace spillway::kube
