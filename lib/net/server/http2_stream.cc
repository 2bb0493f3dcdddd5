#include "lib/net/server/http2_stream.h"

#include <charconv>
#include <utility>

#include "lib/net/grpc.h"
#include "lib/net/http_reader.h"
#include "lib/net/pipe.h"

namespace spillway::net {
namespace {

// What an open stream costs beside its bytes, here and in nghttp2. Counting it bounds the streams of all
// connections together.
constexpr size_t kStreamOverhead = 2048;
// A client sends its first message right behind its head, unless it is waiting for the server to speak.
constexpr Seconds kSilentStart = 50ms;

}  // namespace

ServedStream::ServedStream(std::shared_ptr<HttpServer::State> server, std::shared_ptr<Http2Session> session)
    : Stream(server->buffers),
      server_(std::move(server)),
      session_(std::move(session)),
      started_at_(server_->loop.Now()),
      moved_at_(started_at_) {}

std::shared_ptr<ServedStream> ServedStream::Self() { return {shared_from_this(), this}; }

// Receiving.

void ServedStream::NoteField(std::string_view name, std::string_view value) {
  if (phase_ != Phase::kHead) return;
  if (name == "content-type") is_grpc_ = IsGrpcContentType(value);
  head_bytes_ += name.size() + value.size() + std::string_view(": \r\n").size();
  if (head_bytes_ > server_->options.max_head_bytes) return;
  if (name == ":method") {
    request_.method = value;
  } else if (name == ":path") {
    request_.target = value;
  } else if (name == "content-length") {
    std::from_chars(value.begin(), value.end(), claimed_bytes_);
  } else if (name == kGrpcTimeoutHeader) {
    const std::optional<Seconds> timeout = ReadGrpcTimeout(value);
    if (!timeout) refusal_ = {.message = "grpc-timeout must be digits and a unit", .code = 400};
    deadline_ = started_at_ + timeout.value_or(0s);
  } else if (name == "cookie" && request_.headers.Find(name)) {
    // HTTP/2 may split this field, and HTTP/1.1 may not.
    request_.headers.Set(name, std::format("{}; {}", request_.headers.Get(name), value));
  } else if (!name.starts_with(':') && name != "te" && name != "host" && name != "expect") {
    request_.headers.Add(name, value);
  }
}

void ServedStream::ReadHead() {
  const ServerOptions& options = server_->options;
  request_bytes_ = kStreamOverhead + head_bytes_;
  phase_ = Phase::kBody;
  is_head_ = request_.method == "HEAD";
  if (is_grpc_) awaited_ = options.awaited(request_.target);
  if (!is_grpc_) deadline_ = kNever;
  if (head_bytes_ > options.max_head_bytes) {
    refusal_ = HeadTooLarge(options.max_head_bytes);
  } else if (claimed_bytes_ > options.max_body_bytes) {
    refusal_ = BodyTooLarge(options.max_body_bytes);
  } else if (!hold.TrySet(request_bytes_)) {
    refusal_ = BuffersFull();
  }
}

void ServedStream::NoteData(std::string_view piece) {
  if (refusal_ || phase_ >= Phase::kAnswered) return;
  const size_t limit = server_->options.max_body_bytes;
  std::string& body = request_.body;
  const int ended = is_grpc_ ? messages_.Feed(piece) : 0;
  const size_t claimed = std::max(claimed_bytes_, body.size() + piece.size() + messages_.missing());
  request_bytes_ += piece.size();
  if (rest_ ? messages_.largest() > limit : claimed > limit + (is_grpc_ ? kGrpcPrefixBytes : 0)) {
    refusal_ = BodyTooLarge(limit);
  } else if ((!rest_ && body.empty() && !hold.MakeRoom(claimed)) ||
             !hold.TrySet(hold.size() + piece.size())) {
    refusal_ = BuffersFull();
  } else if (rest_) {
    rest_->Write(piece, ended, false);
  } else {
    if (claimed > body.capacity())
      body.reserve(body.size() < kTrustedLength ? std::min(claimed, kTrustedLength) : claimed);
    body += piece;
    moved_at_ = server_->loop.Now();
    session_->Consume(*this, piece.size());
  }
}

void ServedStream::NoteFrame(bool is_last) {
  if (phase_ == Phase::kHead) ReadHead();
  has_ended_ = is_last;
  if (is_last && rest_ && !refusal_) rest_->Write("", 0, true);
}

bool ServedStream::IsReadyForHandler() const {
  const std::string& body = request_.body;
  return has_ended_ || (awaited_ != Awaited::kEnd && FramedSize(body).value_or(SIZE_MAX) <= body.size());
}

void ServedStream::Settle() {
  if (closed_with()) {
    phase_ = Phase::kOver;
    request_ = {};
    outbox_ = {};
    hold.Set(0);
    Abandon();
  } else if (refusal_ && phase_ != Phase::kHead) {
    Fail(*std::exchange(refusal_, std::nullopt));
  } else if (phase_ == Phase::kBody && IsReadyForHandler()) {
    Handle();
  } else if (caught_up_ && Peek().bytes.empty()) {
    std::exchange(caught_up_, nullptr)();
  }
  session_->ReviewBy(due());
}

void ServedStream::Handle() {
  phase_ = Phase::kHandling;
  if (!has_ended_) {
    rest_ = std::make_shared<Pipe>(server_->loop, [weak = std::weak_ptr(Self())](size_t bytes) {
      const std::shared_ptr<ServedStream> self = weak.lock();
      if (!self || self->phase_ >= Phase::kAnswered) return;
      self->request_bytes_ -= bytes;
      self->hold.Set(self->hold.size() - std::min(bytes, self->hold.size()));
      self->session_->Consume(*self, bytes);
    });
  }
  request_.carriage = {.is_grpc = is_grpc_, .deadline = deadline_, .rest = rest_};
  server_->handler(std::exchange(request_, {}), Responder(Self()));
}

// Answering.

void ServedStream::SendHead(int status, const Headers& headers, std::string_view length, bool has_body) {
  session_->SendAnswer(*this,
                       {{":status", std::to_string(is_grpc_ ? 200 : status)}, {"content-length", length}},
                       headers.text(), has_body);
}

void ServedStream::Send(Response response) {
  if (phase_ > Phase::kHandling) return;
  phase_ = Phase::kAnswered;
  if (is_grpc_ && !response.is_grpc()) {
    response.trailers = GrpcTrailers(AsError(response));
    response.headers.Set("content-type", kGrpcContentType);
    response.body.clear();
  }
  const bool is_bodiless = is_head_ || (!is_grpc_ && (response.status == 204 || response.status == 304));
  const bool has_body = !is_bodiless && !response.body.empty();
  // A gRPC client may retry a call only if its status came in the head.
  if (!has_body) response.headers.Add(response.trailers);
  SendHead(response.status, response.headers,
           is_grpc_ || is_bodiless ? "" : std::to_string(response.body.size()), has_body);
  hold.Set((request_bytes_ = kStreamOverhead) + response.body.size());
  trailers_ = std::move(response.trailers);
  if (has_body) outbox_.End(std::move(response.body));
  AwaitSending();
}

void ServedStream::StartStream(int status, const Headers& headers) {
  if (phase_ != Phase::kHandling) return;
  phase_ = Phase::kStreaming;
  request_bytes_ = hold.size();
  SendHead(status, headers, "", true);
}

bool ServedStream::SendPiece(std::string_view piece, std::function<void()> caught_up) {
  if (phase_ != Phase::kStreaming || piece.empty()) return true;
  outbox_.text() += piece;
  AwaitSending();
  session_->SendMore(*this);
  if (server_->HoldUnsent(hold, request_bytes_, outbox_.bytes())) return true;
  caught_up_ = std::move(caught_up);
  return false;
}

void ServedStream::EndStream(const Headers& trailers) {
  caught_up_ = nullptr;
  if (phase_ != Phase::kStreaming) return;
  phase_ = Phase::kAnswered;
  trailers_ = trailers;
  AwaitSending();
  session_->SendMore(*this);
}

void ServedStream::Cut() {
  caught_up_ = nullptr;
  if (phase_ >= Phase::kAnswered) return;
  is_grpc_ ? Fail({.message = "the answer was cut short", .code = 502}) : Reset(NGHTTP2_INTERNAL_ERROR);
}

void ServedStream::AwaitSending() {
  if (slice_due_ != kNever) return;
  moved_at_ = server_->loop.Now();
  slice_due_ = moved_at_ + server_->TimeToTransfer(kSliceBytes);
  sent_of_slice_ = 0;
  session_->ReviewBy(slice_due_);
}

Http2Stream::Unsent ServedStream::Peek() {
  outbox_.Advance();
  const std::string_view bytes = outbox_.next.first();
  return {.bytes = bytes, .is_last = phase_ == Phase::kAnswered && outbox_.IsLast(bytes)};
}

void ServedStream::NoteDataSent(size_t bytes) {
  outbox_.next.first().remove_prefix(bytes);
  const bool has_more = outbox_.Advance();
  hold.Set(std::min(hold.size(), request_bytes_ + outbox_.bytes()));
  sent_of_slice_ += bytes;
  if (!has_more || sent_of_slice_ >= kSliceBytes) slice_due_ = kNever;
  if (has_more) AwaitSending();
}

const Headers* ServedStream::trailers() const { return trailers_.text().empty() ? nullptr : &trailers_; }

// A client that is still sending is told that the rest is not wanted.
void ServedStream::NoteFrameSent(bool is_last) {
  if (is_last && !has_ended_) session_->Reset(*this, NGHTTP2_NO_ERROR);
}

// Giving up.

TimePoint ServedStream::due() const {
  if (phase_ == Phase::kOver) return kNever;
  if (phase_ == Phase::kAnswered) return slice_due_;
  if (phase_ > Phase::kBody) return std::min(deadline_, slice_due_);
  if (!request_.body.empty() || awaited_ == Awaited::kEnd)
    return std::min<TimePoint>(deadline_, started_at_ + server_->TimeToTransfer(request_.body.size()));
  return awaited_ == Awaited::kUnknown ? std::min<TimePoint>(deadline_, started_at_ + kSilentStart)
                                       : deadline_;
}

void ServedStream::OnDue() {
  const TimePoint now = server_->loop.Now();
  if (now >= slice_due_ || phase_ == Phase::kHead) return Reset(NGHTTP2_CANCEL);
  if (now >= deadline_) return Fail({.message = "the deadline passed", .code = 504});
  request_.body.empty() && awaited_ == Awaited::kUnknown ? Handle() : Fail(TooSlow());
}

void ServedStream::ListTransfer(std::vector<Transfer>& transfers) {
  const bool is_receiving = phase_ == Phase::kBody && !has_ended_;
  if (!is_receiving && (slice_due_ == kNever || phase_ == Phase::kOver)) return;
  transfers.push_back({.hold = hold, .moved_at = moved_at_, .evict = [this] {
                         hold.Set(0);
                         server_->loop.Post([self = Self()] {
                           self->phase_ == Phase::kBody ? self->Fail(BuffersFull())
                                                        : self->Reset(NGHTTP2_ENHANCE_YOUR_CALM);
                         });
                       }});
}

// Ends the call with `error`, unless it has been answered.
void ServedStream::Fail(const Error& error) {
  const auto self = Self();
  if (phase_ == Phase::kBody) {
    request_ = {};
    Send(error.code == 504 ? Response{.status = error.code, .body = error.message}
                           : server_->options.refuse(error));
  } else if (phase_ == Phase::kHandling) {
    Send({.status = error.code, .body = error.message});
  } else {
    EndStream(GrpcTrailers(error));
  }
  Abandon();
}

void ServedStream::Reset(uint32_t code) {
  if (std::exchange(phase_, Phase::kOver) == Phase::kOver) return;
  session_->Reset(*this, code);
  Abandon();
}

void ServedStream::Abandon() {
  caught_up_ = nullptr;
  if (on_abandoned) std::exchange(on_abandoned, nullptr)();
}

}  // namespace spillway::net
