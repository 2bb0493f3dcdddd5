#pragma once

#include <functional>

#include "gateway/backend_call.h"

namespace spillway::gateway {

// Sends answered requests to their back end again, for no client, to learn two things: whether such requests
// may be merged, and whether they may spill to an endpoint whoever sends them. Each check runs about once.
class Checks {
 public:
  // Makes a call that the dispatcher does not know of.
  using MakeCall = std::function<void(BackendCall::Order order, BackendCall::Done done)>;

  // `on_change` is called when the rows that some back end may merge have changed.
  Checks(net::EventLoop& loop, const Routing& routing, Dispatcher& dispatcher, MakeCall call,
         std::function<void()> on_change)
      : loop_(loop),
        routing_(routing),
        dispatcher_(dispatcher),
        call_(std::move(call)),
        on_change_(std::move(on_change)) {}

  // Learns from a client's call that has ended, and starts any check that is due. Call before the members are
  // given their replies.
  void Follow(const BackendCall::Order& order, const BackendCall::Report& report);

 private:
  void NoteAccess(const BackendCall::Order& order, int status);
  void CheckAccess(const BackendCall::Order& order);
  void CheckMerging(const BackendCall::Order& order);

  net::EventLoop& loop_;
  const Routing& routing_;
  Dispatcher& dispatcher_;
  MakeCall call_;
  std::function<void()> on_change_;
};

}  // namespace spillway::gateway
