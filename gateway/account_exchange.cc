#include "gateway/account_exchange.h"

#include "gateway/hop.h"

namespace spillway::gateway {
namespace {

constexpr Seconds kTimeout = 2s;

}  // namespace

void AccountExchange::SetPeers(const std::vector<Peer>& peers) {
  std::erase_if(links_,
                [&](const auto& entry) { return std::ranges::count(peers, entry.second->peer) == 0; });
  for (const Peer& peer : peers) {
    const Result<Url> url = ParseUrl("http://" + peer.address);
    if (url.ok() && !links_.contains(peer.name))
      links_[peer.name] = std::make_shared<Link>(loop_, peer, *url);
  }
}

void AccountExchange::Ask() {
  for (const auto& [pod, link] : links_) {
    if (std::exchange(link->asking, true)) continue;
    link->client.Send(
        {.method = "GET", .target = std::string(kTarget), .headers = HeadersFor(link->peer)}, kTimeout,
        [this, asked = std::weak_ptr(link)](const Result<net::Response>& response) {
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
