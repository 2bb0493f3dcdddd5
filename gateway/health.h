#pragma once

#include <list>

#include "gateway/exchange.h"

namespace spillway::gateway {

// The answer to a health check that has been admitted, for a service whose model is `model`.
net::Response HealthResponse(const Exchange& exchange, bool healthy, std::string_view model);

// The clients of gRPC's Health/Watch, which are told the service's readiness and each change of it.
class HealthWatchers {
 public:
  void Add(net::Responder responder, bool is_ready);
  void Update(bool is_ready);
  // Ends all the calls, whose clients then make new ones.
  void Dismiss();

 private:
  struct Watcher {
    net::Responder responder;
    std::optional<bool> told;
  };

  static void Tell(Watcher& watcher, bool is_ready);

  std::list<Watcher> watchers_;
};

}  // namespace spillway::gateway
