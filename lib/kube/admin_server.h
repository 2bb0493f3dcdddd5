#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <memory>
#include <string>

#include "lib/api/names.h"
#include "lib/kube/http.h"

namespace spillway::kube {

// Where the admin server listens, and what it serves. `ready` decides the answer at /readyz.
struct AdminOptions {
  std::string address;
  int port = kAdminPort;
  std::function<bool()> ready;
  std::shared_ptr<const prometheus::Collectable> metrics;  // Such as a prometheus::Registry.
  HttpServer::Routes routes;                               // Further GET handlers.
};

// Serves /healthz, /readyz and /metrics until the result is destroyed. Callbacks run on its threads.
Result<std::unique_ptr<HttpServer>> StartAdminServer(AdminOptions options);

}  // namespace spillway::kube
