#include "gateway/account_exchange.h"

#include "gateway/hop.h"

namespace spillway::gateway {
namespace {

constexpr Seconds kTimeout = 2s;

}  // namespace

void AccountExchange::SetPeers(const std::map<std::string, Peer>& peers) {
  std::erase_if(links_, [&](const auto& entry) {
    return !peers.contains(entry.first) || peers.at(entry.first) != entry.second->peer;
  });
  for (const auto& [pod, peer] : peers) {
    const Result<Url> url = ParseUrl("http://" + peer.address);
    if (url.ok() && !links_.contains(pod)) links_[pod] = std::make_shared<Link>(loop_, peer, *url);
  }
}

void AccountExchange::Ask() {
  for (const auto& [pod, link] : links_) {
    if (std::exchange(link->asking, true)) continue;
    link->client.Send(
        {.method = "GET", .target = std::string(kTarget), .headers = {{kPassHeader, link->peer.pass}}},
        kTimeout, [this, asked = std::weak_ptr(link)](const Result<net::Response>& response) {
          const std::shared_ptr<Link> alive = asked.lock();
          if (!alive) return;
          alive->asking = false;
          if (!response.ok() || response->status != 200) return;
          if (const Result<Spending> spending = ParseSpending(Json::parse(response->body, nullptr, false));
              spending.ok())
            hear_(*spending);
        });
  }
}

}  // namespace spillway::gateway
