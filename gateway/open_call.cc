#include "gateway/open_call.h"

#include "lib/net/grpc.h"
#include "lib/net/pipe.h"

namespace spillway::gateway {

void OpenCall::OnPiece(std::string_view piece) {
  BackendCall::OnPiece(piece);
  Release();
}

void OpenCall::ReleaseIfSilent() {
  if (has_ended_ || is_released_ || !First().request.body.empty()) return;
  if (!streaming()) BeginStream(200, {{"content-type", net::kGrpcContentType}});
  Release();
}

void OpenCall::Release() {
  if (std::exchange(is_released_, true)) return;
  NoteStatus(200);
  // The gateway forgets the request now, so it no longer hears if the client leaves.
  First().responder.OnAbandoned([call = weak_from_this()] {
    if (const auto self = call.lock()) self->Stop();
  });
  Finish(Outcome::kAnswered);
}

void OpenCall::OnEnd(Result<net::Response> response) {
  has_ended_ = true;
  if (!is_released_) BackendCall::OnEnd(std::move(response));
}

int OpenCall::TakeMessages() const { return First().request.carriage.rest->TakeCount(); }

int OpenCalls::Sweep() {
  int messages = 0;
  // Releasing a call may start another.
  for (const std::shared_ptr<OpenCall>& call : std::vector(calls_)) {
    messages += call->TakeMessages();
    call->ReleaseIfSilent();
  }
  std::erase_if(calls_, [](const auto& call) { return call->has_ended(); });
  return messages;
}

void OpenCalls::ListReplicas(std::set<std::string>& addresses) const {
  for (const std::shared_ptr<OpenCall>& call : calls_) {
    if (!call->has_ended()) addresses.insert(call->order().address);
  }
}

}  // namespace spillway::gateway
