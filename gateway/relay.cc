#include "gateway/relay.h"

namespace spillway::gateway {

void Relay::Stop(Error why) {
  call_.Cancel();
  OnDone(std::move(why));
}

void Relay::StartStream(Exchange& exchange, int status, const net::Headers& headers) {
  client_ = &exchange;
  exchange.streamed = true;
  exchange.responder.StartStream(status, headers);
}

void Relay::OnPiece(std::string_view piece) {
  received_bytes_ += piece.size();
  // The responder drops the callback when the stream ends or is cut, which is before this is destroyed.
  paused_ = !client_->responder.SendPiece(piece, [this] {
    paused_ = false;
    call_.Resume();
  });
  if (paused_) call_.Pause();
}

void Relay::OnBuffered(size_t bytes) {
  received_bytes_ = bytes;
  if (!hold_.TrySet(request_bytes_ + bytes))
    Stop({.message = "the gateway has no room for the answer", .code = kNoRoom});
}

void Relay::OnDone(Result<net::Response> response) {
  if (std::exchange(is_done_, true)) return;
  if (response.ok()) BeforeEnd();
  hold_.Set(0);  // The client's connection holds the answer from here on.
  if (client_ != nullptr) {
    client_->relay.reset();
    if (response.ok()) client_->responder.EndStream(response->trailers);
    client_->responder = {};
  }
  OnEnd(std::move(response));
}

}  // namespace spillway::gateway
