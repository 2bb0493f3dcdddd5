#pragma once

#include <functional>
#include <map>
#include <optional>

#include "gateway/relay.h"
#include "gateway/routing.h"

namespace spillway::gateway {

inline constexpr std::string_view kPassHeader = "Spillway-Hop";
// On the answer to a probe: the requests a second from that seat's own clients.
inline constexpr std::string_view kRateHeader = "Spillway-Rate";

// What the Spillway headers on a request from another seat say.
struct HopNote {
  size_t seat = 0;        // The seat of this pod that it is for.
  bool is_probe = false;  // Whether the request is for that seat itself, not forwarded for a client.
  Seconds remaining{};    // The time left of the latency objective; negative if the request is late.
};

// Returns the note in `headers`, or nothing unless they carry `pass`, which clients do not know.
std::optional<HopNote> ReadHopNote(const net::Headers& headers, std::string_view pass);
// The headers of a probe of `peer`, and those with which a client's `headers` are forwarded to it.
net::Headers HeadersFor(const Peer& peer);
net::Headers HeadersFor(const Peer& peer, Seconds remaining, const net::Headers& headers);

// Forwards requests to the seats that dispatch. It also probes them, since a gateway that hangs, or whose
// node is lost, stays Ready for far longer than a request can wait.
class Hop {
 public:
  struct Callbacks {
    // Called when forwarding ends. If `answered` is false, this seat must dispatch the request itself.
    std::function<void(const std::shared_ptr<Exchange>& exchange, bool answered)> done;
    std::function<void()> changed;  // Called when a peer has failed, or works again.
    std::function<void(const std::string& seat, double rate)> heard;
  };

  Hop(net::EventLoop& loop, Callbacks callbacks) : loop_(loop), callbacks_(std::move(callbacks)) {}

  // Requests in progress stay with the peer that has them.
  void SetPeers(const std::vector<Peer>& peers);
  // Whether `peer` is one of them, and has failed since it last answered a probe.
  [[nodiscard]] bool HasFailed(const Peer& peer) const;
  // Sends the request to `seat`, which must be one of the peers.
  void Forward(const std::string& seat, std::shared_ptr<Exchange> exchange, Seconds remaining,
               std::shared_ptr<net::Buffers> buffers);

 private:
  class Link;
  class Forwarding;

  net::EventLoop& loop_;
  Callbacks callbacks_;
  std::map<std::string, std::shared_ptr<Link>> links_;  // By seat.
};

}  // namespace spillway::gateway
