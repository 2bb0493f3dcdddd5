#pragma once

#include <functional>
#include <optional>

#include "gateway/relay.h"
#include "gateway/routing.h"

namespace spillway::gateway {

inline constexpr std::string_view kPassHeader = "Spillway-Hop";

// What a request from another gateway says.
struct HopNote {
  bool is_probe = false;  // It asks something of this gateway itself.
  Seconds remaining{};    // Of the objective's latency; negative if it is late already.
};

// Nothing unless the request carries `pass`, which clients do not know.
std::optional<HopNote> ReadHopNote(const net::Headers& headers, std::string_view pass);

// A gateway's link to the one that dispatches. It probes that leader, since one that hangs, or whose node is
// lost, stays Ready for far longer than a request can wait.
class Hop {
 public:
  // Called when a forwarded request has been answered, or else is the caller's to dispatch after all.
  using Done = std::function<void(const std::shared_ptr<Exchange>& exchange, bool answered)>;

  Hop(net::EventLoop& loop, Done done);

  // Requests in progress stay with the leader that has them.
  void SetLeader(const std::optional<Peer>& leader);
  // Whether there is a leader, and it has not failed since it last answered a probe.
  [[nodiscard]] bool IsOpen() const;
  // The hop must be open.
  void Forward(std::shared_ptr<Exchange> exchange, Seconds remaining, std::shared_ptr<net::Buffers> buffers);

 private:
  class Link;
  class Forwarding;

  net::EventLoop& loop_;
  Done done_;
  std::shared_ptr<Link> link_;
};

}  // namespace spillway::gateway
