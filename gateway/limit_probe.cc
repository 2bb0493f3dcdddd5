#include "gateway/limit_probe.h"

#include "gateway/header_rules.h"
#include "lib/protocols/server_limits.h"

namespace spillway::gateway {
namespace {

// Limits are set when a server starts, so this only makes up for an answer that was missed.
constexpr Seconds kAskEvery = 1min;
constexpr Seconds kTimeout = 10s;

}  // namespace

void LimitProbe::AskDue(const Routes& routes, const Destinations& destinations, TimePoint now) {
  if (!routes.slo.CountsTokens()) return;
  std::erase_if(asked_, [&](const auto& entry) { return now - entry.second > kAskEvery; });
  for (const Group& group : routes.plan.groups) {
    if (!routes.Serves(group) || !asked_.emplace(group.name, now).second) continue;
    const std::vector<std::string>& addresses = routes.replicas.at(group.name);
    Ask(destinations.Named(group.name), addresses[turn_++ % addresses.size()], 0);
  }
}

void LimitProbe::Ask(const std::shared_ptr<Destination>& destination, const std::string& address,
                     size_t path) {
  const auto answered = [this, destination, address, path](const Result<net::Response>& response) {
    if (!response.ok()) return;
    const ServerLimits limits =
        response->status == 200
            ? protocols::ReadServerLimits(response->body, /*takes_a_guess=*/!destination->backend.engine)
            : ServerLimits();
    if (limits == ServerLimits()) {
      if (path + 1 < protocols::kLimitPaths.size()) Ask(destination, address, path + 1);
    } else if (std::exchange(destination->limits, limits) != limits) {
      on_change_();
    }
  };
  const auto probe = std::make_shared<net::OwningReceiver>(
      net::Request{.method = "GET",
                   .target = std::string(protocols::kLimitPaths.at(path)),
                   .headers = {{kCheckHeader, "limits"}}},
      answered);
  destination->Send(address, probe->View(), kTimeout, probe);
}

}  // namespace spillway::gateway
