#include "gateway/health.h"

#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"

namespace spillway::gateway {

net::Response HealthResponse(const Exchange& exchange, bool healthy, std::string_view model) {
  if (exchange.is_grpc()) return net::GrpcAnswer(protocols::GrpcHealthBody(exchange.request.target, healthy));
  return {.status = healthy ? 200 : 503,
          .headers = {{"Content-Type", "application/json"}},
          .body = exchange.protocol->HealthBody(exchange.query->purpose, healthy, model)};
}

void HealthWatchers::Add(net::Responder responder, bool is_ready) {
  // A watch needs no API key and never ends, so they could otherwise fill the gateway's buffers.
  constexpr size_t kMostWatchers = 2000;
  if (watchers_.size() == kMostWatchers)
    return responder.Send({.status = 429, .body = "too many clients are watching"});
  const auto added = watchers_.insert(watchers_.end(), {.responder = std::move(responder)});
  added->responder.OnAbandoned([this, added] { watchers_.erase(added); });
  added->responder.StartStream(200, {{"content-type", net::kGrpcContentType}});
  Tell(*added, is_ready);
}

void HealthWatchers::Update(bool is_ready) {
  for (Watcher& watcher : watchers_) Tell(watcher, is_ready);
}

void HealthWatchers::Tell(Watcher& watcher, bool is_ready) {
  if (std::exchange(watcher.told, is_ready) != is_ready)
    watcher.responder.SendPiece(protocols::GrpcHealthBody(protocols::kHealthWatch, is_ready), nullptr);
}

void HealthWatchers::Dismiss() {
  for (Watcher& watcher : std::exchange(watchers_, {}))
    watcher.responder.EndStream(net::GrpcTrailers({.message = "the gateway is stopping", .code = 503}));
}

}  // namespace spillway::gateway
