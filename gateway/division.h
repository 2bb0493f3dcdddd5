#pragma once

#include "gateway/dispatch/balancer.h"
#include "gateway/hop.h"
#include "lib/net/http_server.h"

namespace spillway::gateway {

// One seat's view of which seats dispatch, and of where each request of its own clients goes. A seat that has
// failed is passed over, and the next takes its place.
class Division {
 public:
  Division(net::EventLoop& loop, std::string seat, Hop::Callbacks callbacks);

  // Sets the entrances of all seats of this pod, in order. Call before the first Update.
  void SetSiblings(std::vector<net::HttpServer::Entrance> siblings) { siblings_ = std::move(siblings); }
  // Call whenever the routing changes, or a peer fails or recovers. Returns this seat's share of the routes.
  Routes Update(const Routing& routing);

  // The dispatcher for a client's next request, and the first of them. Null if that is this seat.
  [[nodiscard]] const Peer* Pick(TimePoint now) { return Other(balancer_.Pick(now)); }
  [[nodiscard]] const Peer* first() const { return Other(0); }

  // Sends a request to one of those. Returns true if that is in this pod and has taken the request over, in
  // which case `done` is not called.
  bool Forward(const Peer& peer, const std::shared_ptr<Exchange>& exchange, Seconds remaining,
               std::shared_ptr<net::Buffers> buffers);
  // The other seat of this pod that a request from a peer is for, if it is not for this one.
  [[nodiscard]] const net::HttpServer::Entrance* SiblingFor(const HopNote& note) const;
  // The seats among which the pod's listener spreads new connections. Empty if it keeps them.
  [[nodiscard]] std::vector<net::HttpServer::Entrance> DispatchingSiblings() const;

  [[nodiscard]] size_t count() const { return dispatchers_.size(); }
  [[nodiscard]] bool dispatches() const { return own_index_ < dispatchers_.size(); }
  [[nodiscard]] double Rate(TimePoint now) { return balancer_.Rate(now); }

 private:
  [[nodiscard]] const Peer* Other(size_t index) const {
    return index == own_index_ ? nullptr : &dispatchers_[index];
  }

  [[nodiscard]] bool IsSibling(const Peer& peer) const;

  net::EventLoop& loop_;
  std::string seat_;
  Balancer balancer_{seat_};
  Hop hop_;
  std::vector<Peer> dispatchers_{{.name = seat_}};
  size_t own_index_ = 0;
  std::vector<net::HttpServer::Entrance> siblings_;
};

}  // namespace spillway::gateway
