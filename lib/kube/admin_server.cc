#include "lib/kube/admin_server.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace spillway::kube {
namespace {

HttpReply Verdict(bool good) {
  return {.status = good ? 200 : 503, .content_type = "text/plain", .body = good ? "ok\n" : "not ready\n"};
}

}  // namespace

Result<std::unique_ptr<HttpServer>> StartAdminServer(AdminOptions options) {
  options.routes["/healthz"] = [](const HttpServer::Query&) { return Verdict(true); };
  options.routes["/readyz"] = [ready = options.ready](const HttpServer::Query&) { return Verdict(ready()); };
  options.routes["/metrics"] = [metrics = options.metrics](const HttpServer::Query&) {
    return HttpReply{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                     .body = prometheus::TextSerializer().Serialize(metrics->Collect())};
  };
  return HttpServer::Start(options.address, options.port, options.routes);
}

}  // namespace spillway::kube
