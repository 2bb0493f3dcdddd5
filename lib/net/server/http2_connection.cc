#include <algorithm>
#include <utility>

#include "lib/net/server/http2_stream.h"

namespace spillway::net {
namespace {

// The longest wait for the answer to the ping that follows the first GOAWAY.
constexpr Seconds kPingTimeout = 5s;

// One client's connection. To end it without losing a call, it is sent a GOAWAY that refuses nothing, and a
// ping. The ping's answer shows that the client has stopped making calls here, and a second GOAWAY then names
// the last. nghttp2 ends the session once those are answered.
class Http2Connection final : public Http2Session, public ServerConnection {
 public:
  Http2Connection(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket)
      : Http2Session(server->loop, std::move(socket), server->options.max_streams),
        server_(std::move(server)),
        retire_at_(server_->loop.Now() + server_->options.max_connection_age) {}

  void Start(std::string_view received) {
    server_->connections.insert(this);  // It takes the place of the connection that read `received`.
    Receive(received);
  }

  void Drain() override { ReviewBy(loop().Now()); }
  void Retire() override {
    if (phase_ == Phase::kServing) ReviewBy(retire_at_ = loop().Now());
  }
  void Close() override { Disconnect(); }

  void ListTransfers(std::vector<Transfer>& transfers) override {
    for (const auto& [id, stream] : streams_) static_cast<ServedStream&>(*stream).ListTransfer(transfers);
  }

  [[nodiscard]] TimePoint idle_since() const override { return streams_.empty() ? active_at_ : kNever; }

 private:
  enum class Phase : uint8_t { kServing, kWarned, kEnding };

  std::shared_ptr<Http2Stream> NewStream() override {
    has_had_call_ = true;
    return std::make_shared<ServedStream>(server_, shared_from_this());
  }

  void NoteControl(const nghttp2_frame& frame) override {
    if (frame.hd.type == NGHTTP2_PING && phase_ == Phase::kWarned && (frame.hd.flags & NGHTTP2_FLAG_ACK) != 0)
      retire_at_ = heard_at_;
  }

  TimePoint Review() override {
    const TimePoint now = loop().Now();
    // A client that reads nothing keeps even its reset streams open.
    const bool has_call = !std::ranges::all_of(
        streams_, [](const auto& entry) { return static_cast<const ServedStream&>(*entry.second).IsOver(); });
    if (std::exchange(has_had_call_, has_call)) active_at_ = now;
    if (phase_ == Phase::kServing && (now >= retire_at_ || server_->draining)) {
      phase_ = Phase::kWarned;
      retire_at_ = now + kPingTimeout;
      nghttp2_submit_shutdown_notice(session_);
      // nghttp2 sends a ping before all that waits, so the notice must go first.
      FlushSoon();
      loop().Post([this, self = shared_from_this()] {
        nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr);
        FlushSoon();
      });
    } else if (phase_ == Phase::kWarned && now >= retire_at_) {
      phase_ = Phase::kEnding;
      nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session_),
                            NGHTTP2_NO_ERROR, nullptr, 0);
      FlushSoon();
    }
    const TimePoint give_up = has_call ? kNever : active_at_ + server_->IdleTimeout();
    if (now >= give_up) Disconnect();
    return std::min(give_up, phase_ == Phase::kEnding ? kNever : retire_at_);
  }

  void OnClosed() override { server_->Remove(this); }

  std::shared_ptr<HttpServer::State> server_;
  Phase phase_ = Phase::kServing;
  TimePoint retire_at_;       // When the next phase starts.
  TimePoint active_at_;       // When it last had a call.
  bool has_had_call_ = true;  // Since the last review.
};

}  // namespace

void ServeHttp2(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket,
                std::string_view received) {
  std::make_shared<Http2Connection>(std::move(server), std::move(socket))->Start(received);
}

}  // namespace spillway::net
