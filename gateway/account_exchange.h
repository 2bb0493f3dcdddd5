#pragma once

#include <functional>
#include <map>

#include "gateway/routing.h"
#include "lib/net/http_client.h"

namespace spillway::gateway {

// Asks the service's other gateways what they know of its spending. This keeps the cost limit while several
// gateways dispatch, and tells a restarted gateway what it had spent, even while the operator is away.
class AccountExchange {
 public:
  static constexpr std::string_view kTarget = "/accounts";

  AccountExchange(net::EventLoop& loop, std::function<void(const Spending&)> hear)
      : loop_(loop), hear_(std::move(hear)) {}

  void SetPeers(const std::vector<Peer>& peers);
  // Asks each peer that has no question outstanding, and passes its answer to `hear`. Call about
  // once a second.
  void Ask();

 private:
  struct Link {
    Link(net::EventLoop& loop, Peer other, const Url& url) : peer(std::move(other)), client(loop, url) {}

    Peer peer;
    net::HttpClient client;
    bool asking = false;
  };

  net::EventLoop& loop_;
  std::function<void(const Spending&)> hear_;
  std::map<std::string, std::shared_ptr<Link>> links_;  // By pod.
};

}  // namespace spillway::gateway
