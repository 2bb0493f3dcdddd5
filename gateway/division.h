#pragma once

#include "gateway/dispatch/balancer.h"
#include "gateway/hop.h"

namespace spillway::gateway {

// One seat's view of which seats dispatch, and of where each request of its own clients goes. A seat that has
// failed is passed over, and the next takes its place.
class Division {
 public:
  Division(net::EventLoop& loop, const std::string& seat, Hop::Callbacks callbacks);

  // Call whenever the routing changes, or a peer fails or recovers. Returns this seat's share of the routes.
  Routes Update(const Routing& routing);

  // The dispatcher for a client's next request, and the first of them. Null if that is this seat.
  [[nodiscard]] const Peer* Pick(TimePoint now) { return Other(balancer_.Pick(now)); }
  [[nodiscard]] const Peer* first() const { return Other(0); }

  [[nodiscard]] const std::vector<Peer>& dispatchers() const { return dispatchers_; }
  [[nodiscard]] bool dispatches() const { return own_index_ < dispatchers_.size(); }
  [[nodiscard]] double Rate(TimePoint now) { return balancer_.Rate(now); }
  [[nodiscard]] Hop& hop() { return hop_; }

 private:
  [[nodiscard]] const Peer* Other(size_t index) const {
    return index == own_index_ ? nullptr : &dispatchers_[index];
  }

  std::string seat_;
  Balancer balancer_{seat_};
  Hop hop_;
  std::vector<Peer> dispatchers_{{.name = seat_}};
  size_t own_index_ = 0;
};

}  // namespace spillway::gateway
