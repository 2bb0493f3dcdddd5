#include "gateway/division.h"

namespace spillway::gateway {

Division::Division(net::EventLoop& loop, const std::string& seat, Hop::Callbacks callbacks)
    : seat_(seat),
      hop_(loop, {.done = std::move(callbacks.done),
                  .changed = std::move(callbacks.changed),
                  .heard = std::bind_front(&Balancer::Hear, &balancer_)}) {}

Routes Division::Update(const Routing& routing) {
  std::vector<std::string> working;
  for (const Peer& peer : routing.candidates) {
    if (!hop_.HasFailed(peer)) working.push_back(peer.name);
  }
  if (working.empty()) working.push_back(seat_);
  const Shares shares(routing.routes, working);
  balancer_.SetShares(shares);

  // Those that have failed are still probed, so that they are seen to recover.
  std::vector<Peer> probed;
  dispatchers_.clear();
  for (const Peer& peer : routing.candidates) {
    const bool dispatches = std::ranges::count(shares.seats(), peer.name) > 0;
    if (dispatches) dispatchers_.push_back(peer);
    if ((dispatches || hop_.HasFailed(peer)) && peer.name != seat_) probed.push_back(peer);
  }
  if (dispatchers_.empty()) dispatchers_.push_back({.name = seat_});
  own_index_ = std::ranges::find(dispatchers_, seat_, &Peer::name) - dispatchers_.begin();
  hop_.SetPeers(probed);

  Routes share = shares.For(seat_, routing.routes);
  // One that only stands in leaves warming to the first, which may just be out of its reach.
  share.keep_warm = share.keep_warm && (routing.candidates.empty() || routing.candidates[0].name == seat_);
  return share;
}

}  // namespace spillway::gateway
