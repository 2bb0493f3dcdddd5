#include "lib/net/http2/grpc_call.h"

#include <charconv>
#include <utility>

#include "lib/net/grpc.h"
#include "lib/net/http_reader.h"
#include "lib/text/grpc_framing.h"

namespace spillway::net {
namespace {

// A server that is stopping refuses a call once. One that goes on refusing is not serving.
constexpr int kMaxRefusals = 3;

}  // namespace

GrpcCall::GrpcCall(std::shared_ptr<Origin> origin, const RequestView& request, Seconds timeout,
                   std::shared_ptr<Receiver> receiver)
    : origin_(std::move(origin)),
      receiver_(std::move(receiver)),
      target_(request.target),
      headers_(request.headers),
      body_(request.body),
      carriage_(request.carriage),
      timeout_(timeout),
      started_at_(origin_->loop.Now()),
      due_(started_at_ + timeout) {}

// Sending.

void GrpcCall::Start(Http2Session& session) {
  session_ = &session;
  unsent_ = body_;
  is_sent_ = has_sent_all_ = false;
  const TimePoint deadline = carriage_.deadline;
  session_->SendRequest(
      shared_from_this(),
      {{":method", "POST"},
       {":scheme", origin_->tls ? "https" : "http"},
       {":authority", origin_->authority},
       {":path", target_},
       {"te", "trailers"},
       {kGrpcTimeoutHeader, deadline == kNever ? "" : WriteGrpcTimeout(deadline - origin_->loop.Now())}},
      headers_);
  if (!carriage_.rest) return;
  carriage_.rest->SetReader(origin_->loop, [weak = std::weak_ptr(Self())] {
    if (const auto self = weak.lock(); self && !self->is_over_ && self->IsOnSession())
      self->session_->SendMore(*self);
  });
}

Http2Stream::Unsent GrpcCall::Peek() {
  if (!carriage_.rest) return {.bytes = unsent_, .is_last = true};
  if (unsent_.empty() && !piece_.is_last && !is_over_) {
    piece_ = carriage_.rest->Take();
    unsent_ = piece_.bytes;
  }
  return {.bytes = unsent_, .is_last = piece_.is_last};
}

void GrpcCall::NoteFrameSent(bool is_last) {
  is_sent_ = true;
  has_sent_all_ = is_last;
}

// Receiving.

void GrpcCall::NoteField(std::string_view name, std::string_view value) {
  head_bytes_ += name.size() + value.size() + 1;
  if (head_bytes_ > kMaxAnswerHeadBytes || name == "content-length") return;
  if (name == ":status") {
    std::from_chars(value.begin(), value.end(), response_.status);
  } else {
    // An answer with no message has its status in its head.
    const bool is_trailer = has_head_ || name.starts_with("grpc-status") || name == "grpc-message";
    (is_trailer ? response_.trailers : response_.headers).Add(name, value);
  }
}

void GrpcCall::NoteData(std::string_view piece) {
  if (is_over_) return;
  std::string& body = response_.body;
  if (body.empty() && !is_streaming_ && response_.status == 200)
    body.reserve(std::min(FramedSize(piece).value_or(0), origin_->options.max_body_bytes));
  body += piece;
  unconsumed_ += piece.size();
}

void GrpcCall::NoteFrame(bool is_last) {
  has_head_ = response_.status >= 200;
  has_ended_ = is_last;
}

void GrpcCall::Settle() {
  if (head_bytes_ > kMaxAnswerHeadBytes || response_.body.size() > origin_->options.max_body_bytes)
    Fail("gave an answer that is too large", kBroken);
  if (has_head_ && !is_over_) PassOn();
  if (has_ended_ && !is_over_) Complete();
  if (closed_with() && !is_over_) return OnClosedEarly();
  if (closed_with()) receiver_.reset();
}

void GrpcCall::PassOn() {
  const bool is_grpc = response_.status == 200 && IsGrpcContentType(response_.headers.Get("content-type"));
  if (is_grpc && (!has_ended_ || !response_.body.empty()) && !std::exchange(has_told_head_, true))
    is_streaming_ = receiver_->OnHead(response_.status, response_.headers, /*sized=*/false);
  if (is_over_ || unconsumed_ == 0) return;
  if (!is_streaming_) {
    receiver_->OnBuffered(response_.body.size());
  } else if (!response_.body.empty()) {
    due_ = origin_->loop.Now() + timeout_;
    receiver_->OnPiece(std::exchange(response_.body, {}));
  }
  if (!is_paused_ && !has_ended_) session_->Consume(*this, std::exchange(unconsumed_, 0));
}

void GrpcCall::Resume() {
  if (!std::exchange(is_paused_, false) || is_over_ || !IsOnSession()) return;
  due_ = origin_->loop.Now() + timeout_;
  session_->ReviewBy(due_);
  session_->Consume(*this, std::exchange(unconsumed_, 0));
}

void GrpcCall::Complete() {
  const std::optional<int> status = StatusIn(response_.trailers);
  if (!status && response_.status == 200) return Fail("ended its answer without a gRPC status", kBroken);
  // Without a status, it is the answer of a proxy in front of the server.
  if (!status) response_.trailers = {};
  response_.status = status.value_or(response_.status);
  is_over_ = true;
  if (!has_sent_all_ && !closed_with()) session_->Reset(*this, NGHTTP2_CANCEL);
  receiver_->OnDone(std::move(response_));
}

void GrpcCall::OnClosedEarly() {
  const bool may_have_run = is_sent_ && closed_with() != NGHTTP2_REFUSED_STREAM;
  if (may_have_run || (carriage_.rest && carriage_.rest->HasBeenRead())) {
    Fail(closed_with() == NGHTTP2_CONNECT_ERROR
             ? "closed the connection before its answer was complete"
             : std::format("reset the call: {}", nghttp2_http2_strerror(*closed_with())),
         kBroken);
  } else if (++refusals_ == kMaxRefusals) {
    Fail("refused the call", kUnreachable);
  } else {
    session_ = nullptr;
    piece_ = {};
    origin_->Place(Self());
  }
}

void GrpcCall::Cancel() {
  if (std::exchange(is_over_, true)) return;
  if (IsOnSession()) session_->Reset(*this, NGHTTP2_CANCEL);
}

void GrpcCall::Fail(std::string_view why, int code) {
  Fail({.message = std::format("{} {}", origin_->authority, why), .code = code});
}

void GrpcCall::Fail(Error error) {
  if (is_over_) return;
  Cancel();
  receiver_->OnDone(std::move(error));
}

}  // namespace spillway::net
