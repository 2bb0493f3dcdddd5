#pragma once

#include <string>
#include <vector>

#include "gateway/dispatch/dispatcher.h"
#include "lib/api/inference_service.h"
#include "lib/protocols/protocol.h"

namespace spillway::gateway {

// A seat of one of the service's gateways.
struct Peer {
  std::string name;
  int seat = 0;         // Its number in its pod.
  std::string address;  // Its pod's HOST:PORT.
  std::string pass;     // The secret that the peer takes as proof that a request comes from a gateway.

  bool operator==(const Peer&) const = default;
};

// All that a gateway needs to serve, wherever it comes from.
struct Routing {
  const protocols::Protocol* protocol = &protocols::OpenInference();
  std::string model_name;
  std::vector<std::string> adapters;
  GatewaySettings settings;
  Routes routes;  // A replica's address is HOST:PORT.

  Wires node_wires = Wires::kRest;  // How any replica that the service has, or could have, is called.

  bool is_recommending = false;  // Requests go to the user's own Deployment, as they would without Spillway.

  bool is_shared = false;  // Whether the process serves other services too.

  std::vector<Peer> peers;  // The seats of all gateways that are running.
  // Those that are Ready, in the order in which they come to dispatch. If there is none, this one does.
  std::vector<Peer> candidates;
  // This gateway's own Peer::pass. While it is empty, no request counts as a gateway's.
  std::string pass;
};

}  // namespace spillway::gateway
