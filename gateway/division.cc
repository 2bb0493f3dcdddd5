#include "gateway/division.h"

#include <utility>

#include "lib/api/seats.h"

namespace spillway::gateway {

Division::Division(net::EventLoop& loop, std::string seat, Hop::Callbacks callbacks)
    : loop_(loop),
      seat_(std::move(seat)),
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

bool Division::IsSibling(const Peer& peer) const {
  return std::cmp_less(peer.seat, siblings_.size()) && PodOfSeat(peer.name) == PodOfSeat(seat_);
}

bool Division::Forward(const Peer& peer, const std::shared_ptr<Exchange>& exchange, Seconds remaining,
                       std::shared_ptr<net::Buffers> buffers) {
  if (!IsSibling(peer)) {
    hop_.Forward(peer.name, exchange, remaining, std::move(buffers));
    return false;
  }
  exchange->request.headers = HeadersFor(peer, remaining, exchange->request.headers);
  siblings_[peer.seat].HandOver(loop_, std::move(exchange->request), std::move(exchange->responder));
  return true;
}

const net::HttpServer::Entrance* Division::SiblingFor(const HopNote& note) const {
  if (siblings_.size() <= std::max<size_t>(note.seat, 1)) return nullptr;
  return SeatName(PodOfSeat(seat_), static_cast<int>(note.seat)) == seat_ ? nullptr : &siblings_[note.seat];
}

std::vector<net::HttpServer::Entrance> Division::DispatchingSiblings() const {
  std::vector<net::HttpServer::Entrance> entrances;
  for (const Peer& peer : dispatchers_) {
    if (IsSibling(peer)) entrances.push_back(siblings_[peer.seat]);
  }
  if (entrances.size() == 1) entrances.clear();  // That is the first seat, which listens.
  return entrances;
}

}  // namespace spillway::gateway
