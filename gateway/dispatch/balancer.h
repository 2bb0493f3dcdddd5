#pragma once

#include <vector>

#include "gateway/dispatch/shares.h"

namespace spillway {

// Chooses the dispatcher for each request that a client sends to one seat, so that each dispatcher gets its
// part of all requests wherever the clients are connected.
//
// A dispatcher keeps its own clients' requests up to that part, and passes the rest to those whose clients
// send too few. It hears of their rates a few times a second. If it has not, it takes them to be zero and
// spreads all by the parts, which costs more forwarding and is just as even.
//
// Does no I/O and reads no clock.
class Balancer {
 public:
  explicit Balancer(std::string seat) : seat_(std::move(seat)) {}

  void SetShares(const Shares& shares);
  // Notes the rate of requests from the clients of the dispatcher `seat`.
  void Hear(std::string_view seat, double rate);
  // Returns the index among the shares' seats of the one that is to take the next request.
  size_t Pick(TimePoint now);

  // The rate of requests from this seat's own clients.
  [[nodiscard]] double Rate(TimePoint now);

 private:
  struct Dispatching {
    std::string seat;
    double part = 0;
    double rate = 0;
    double weight = 0;  // Its part of this seat's requests.
    double owed = 0;    // The requests that it should have had, and has not.
  };

  void Weigh();

  std::string seat_;
  std::vector<Dispatching> dispatchers_;
  double rate_ = 0;
  int arrivals_ = 0;  // Since `counted_at_`.
  TimePoint counted_at_;
};

}  // namespace spillway
