#pragma once

#include <functional>
#include <optional>

#include "gateway/relay.h"
#include "gateway/routing.h"

namespace spillway::gateway {

inline constexpr std::string_view kPassHeader = "Spillway-Hop";

// What the Spillway headers on a request from another gateway say.
struct HopNote {
  bool is_probe = false;  // Whether the request is for this gateway itself, not forwarded for a client.
  Seconds remaining{};    // The time left of the latency objective; negative if the request is late.
};

// Returns the note in `headers`, or nothing unless they carry `pass`, which clients do not know.
std::optional<HopNote> ReadHopNote(const net::Headers& headers, std::string_view pass);

// Forwards requests to the leader, the gateway that dispatches. It also probes the leader, since a gateway
// that hangs, or whose node is lost, stays Ready for far longer than a request can wait.
class Hop {
 public:
  // Called when forwarding ends. If `answered` is false, this gateway must dispatch the request itself.
  using Done = std::function<void(const std::shared_ptr<Exchange>& exchange, bool answered)>;

  Hop(net::EventLoop& loop, Done done);

  // Requests in progress stay with the leader that has them.
  void SetLeader(const std::optional<Peer>& leader);
  // Whether there is a leader, and it has not failed since it last answered a probe.
  [[nodiscard]] bool IsOpen() const;
  // Sends the request to the leader. IsOpen() must be true.
  void Forward(std::shared_ptr<Exchange> exchange, Seconds remaining, std::shared_ptr<net::Buffers> buffers);

 private:
  class Link;
  class Forwarding;

  net::EventLoop& loop_;
  Done done_;
  std::shared_ptr<Link> link_;
};

}  // namespace spillway::gateway
