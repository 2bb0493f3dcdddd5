#include <algorithm>
#include <array>
#include <boost/beast/http/status.hpp>
#include <charconv>

#include "lib/net/http_reader.h"
#include "lib/net/outbox.h"
#include "lib/net/server/server_state.h"

namespace spillway::net {
namespace {

// How long to keep reading before a close. Closing with unread bytes resets the connection, which can destroy
// the answer before the client reads it.
constexpr Seconds kLinger = 2s;

// How a client starts that knows the server to speak HTTP/2.
constexpr std::string_view kHttp2Start = "PRI ";

// One client's connection, which serves one request at a time. A read stays pending while the handler works,
// in order to notice if the client leaves.
class Http1Connection final : public ServerConnection,
                              public Stream,
                              public Socket::Owner,
                              public std::enable_shared_from_this<Http1Connection> {
 public:
  Http1Connection(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket)
      : Stream(server->buffers),
        server_(std::move(server)),
        options_(server_->options),
        socket_(std::move(socket)),
        reader_(HttpReader::Make(HttpReader::Reads::kRequests, options_.max_head_bytes)),
        timeout_(server_->loop, [this] { GiveUp(TooSlow()); }) {}

  void Start() {
    AwaitRequest();
    if (const Result<> added = server_->Add(this); !added.ok()) Refuse(added.error());
    Read();
  }

  void Drain() override {
    if (phase_ == Phase::kIdle) timeout_.FireAt(moved_at_ + options_.idle_timeout_when_draining);
  }

  void Retire() override { is_retired_ = true; }
  void Cut() override { Close(); }

  void Close() override {
    if (phase_ == Phase::kClosed) return;
    const auto self = weak_from_this().lock();
    phase_ = Phase::kClosed;
    socket_->Close();
    timeout_.Cancel();
    caught_up_ = nullptr;
    server_->Remove(this);
    if (on_abandoned) std::exchange(on_abandoned, nullptr)();
  }

  void Send(Response response) override {
    if (phase_ != Phase::kHandling) return;
    std::string& body = response.body;
    AppendHead(response.status, response.headers.text());
    if (is_head_ || response.status == 204 || response.status == 304) {
      body.clear();
    } else {
      AppendContentLength(outbox_.text(), body.size());
    }
    outbox_.text() += "\r\n";
    hold.Set(body.size());
    outbox_.End(std::move(body));
    phase_ = Phase::kAnswered;
    Flush();
  }

  void StartStream(int status, const Headers& headers) override {
    if (phase_ != Phase::kHandling) return;
    keep_alive_ = keep_alive_ && is_http11_;
    AppendHead(status, headers.text());
    request_bytes_ = hold.size();
    outbox_.text() += is_http11_ ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n";
    Flush();
  }

  bool SendPiece(std::string_view piece, std::function<void()> caught_up) override {
    if (phase_ != Phase::kHandling || piece.empty() || evicted_) return true;
    std::string& text = outbox_.text();
    if (is_http11_) {
      std::array<char, 2 * sizeof(size_t)> digits{};
      text.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), piece.size(), 16).ptr)
          .append("\r\n");
    }
    text.append(piece).append(is_http11_ ? "\r\n" : "");
    Flush();
    if (!writing_) return true;
    const bool has_room = server_->HoldUnsent(hold, request_bytes_, outbox_.bytes());
    if (evicted_) hold.Set(0);
    if (!has_room) caught_up_ = std::move(caught_up);
    return has_room;
  }

  void EndStream(const Headers& /*trailers*/) override {
    caught_up_ = nullptr;
    if (phase_ != Phase::kHandling || evicted_) return;
    if (is_http11_) outbox_.text() += "0\r\n\r\n";
    phase_ = Phase::kAnswered;
    Flush();
  }

  void ListTransfers(std::vector<Transfer>& transfers) override {
    if (writing_ || phase_ == Phase::kReceiving)
      transfers.push_back({.hold = hold, .moved_at = moved_at_, .evict = [this] { Evict(); }});
  }

  void Evict() {
    evicted_ = true;
    hold.Set(0);
    server_->loop.Post([self = shared_from_this()] { self->GiveUp(BuffersFull()); });
  }

  [[nodiscard]] TimePoint idle_since() const override { return phase_ == Phase::kIdle ? moved_at_ : kNever; }

 private:
  enum class Phase : uint8_t { kIdle, kReceiving, kHandling, kAnswered, kLingering, kClosed };

  void AwaitRequest() {
    phase_ = Phase::kIdle;
    is_head_ = false;
    receiving_since_ = kNever;
    moved_at_ = server_->loop.Now();
    reader_->Begin();
    timeout_.FireAt(moved_at_ + server_->IdleTimeout());
  }

  void Read() {
    if (reading_ || phase_ == Phase::kClosed) return;
    // Bytes that arrive after a refusal are never looked at, so all connections read them into one buffer.
    thread_local std::vector<char> discarded(size_t{64} << 10);
    const std::span<char> space = discarding_ ? std::span(discarded) : reader_->Space();
    if (space.empty()) return;
    reading_ = true;
    socket_->Read(space, shared_from_this());
  }

  void OnRead(size_t bytes) override {
    reading_ = false;
    if (bytes == 0) Close();
    if (phase_ == Phase::kClosed) return;
    if (!discarding_) reader_->Commit(bytes);
    if (is_new_ && reader_->Unparsed().starts_with(kHttp2Start)) return BecomeHttp2();
    Resume();
  }

  void BecomeHttp2() {
    phase_ = Phase::kClosed;
    timeout_.Cancel();
    ServeHttp2(server_, std::move(socket_), reader_->Unparsed());
    server_->Remove(this);
  }

  void Resume() {
    if (phase_ == Phase::kIdle && !reader_->Unparsed().empty()) phase_ = Phase::kReceiving;
    if (phase_ == Phase::kReceiving) moved_at_ = server_->loop.Now();
    while (phase_ == Phase::kReceiving && !evicted_ && Step()) {
    }
    Read();
  }

  // Returns false if more bytes are needed.
  bool Step() {
    const Result<HttpReader::Progress> progress = reader_->Advance(options_.max_body_bytes);
    if (!progress.ok()) {
      Refuse(progress.error());
    } else if (!HasRoomFor(*progress)) {
      Refuse(BuffersFull());
    } else if (*progress == HttpReader::Progress::kComplete) {
      Handle();
    } else if (*progress == HttpReader::Progress::kNeedsMore) {
      AwaitMore();
      return false;
    }
    return true;
  }

  // A claimed length can be refused early, but only bytes that have arrived are held against other clients.
  bool HasRoomFor(HttpReader::Progress progress) {
    const HttpReader::Message& message = reader_->message();
    const size_t claimed = message.length.value_or(0);
    if (progress == HttpReader::Progress::kHead) {
      return claimed > options_.max_body_bytes || hold.MakeRoom(claimed);
    }
    return hold.TrySet(message.headers.text().size() + reader_->BodyBytes());
  }

  void AwaitMore() {
    if (receiving_since_ == kNever) receiving_since_ = server_->loop.Now();
    timeout_.FireAt(receiving_since_ + server_->TimeToTransfer(reader_->BodyBytes()));
    if (HttpReader::Message& message = reader_->message(); std::exchange(message.expects_continue, false)) {
      outbox_.text() += "HTTP/1.1 100 Continue\r\n\r\n";
      Flush();
    }
  }

  void Handle() {
    HttpReader::Message& message = reader_->message();
    is_new_ = false;
    phase_ = Phase::kHandling;
    keep_alive_ = message.keep_alive;
    is_http11_ = message.is_http11;
    is_head_ = message.method == "HEAD";
    timeout_.Cancel();
    server_->handler({.method = std::move(message.method),
                      .target = std::move(message.target),
                      .headers = std::move(message.headers),
                      .body = std::move(message.body)},
                     Responder(shared_from_this()));
  }

  void Refuse(const Error& error) {
    if (!reading_) reader_->Begin();  // Frees the body, unless a read is aimed at it.
    phase_ = Phase::kHandling;
    keep_alive_ = false;
    discarding_ = true;
    is_new_ = false;
    Send(options_.refuse(error));
  }

  void AppendHead(int status, std::string_view headers) {
    namespace http = boost::beast::http;
    keep_alive_ = keep_alive_ && !server_->draining && !is_retired_;
    std::string& text = outbox_.text();
    text.append("HTTP/1.1 ").append(std::to_string(status)).append(" ");
    text.append(http::obsolete_reason(http::int_to_status(status))).append("\r\n").append(headers);
    if (!keep_alive_) text += "Connection: close\r\n";
    if (keep_alive_ && !is_http11_) text += "Connection: keep-alive\r\n";
  }

  void Flush() {
    if (writing_) return;
    while (outbox_.Advance()) {
      socket_->WriteNow(outbox_.next.head, outbox_.next.body);
      if (outbox_.next.size() > 0) return WriteSlice();
    }
    if (phase_ == Phase::kAnswered) return Finish();
    if (caught_up_) std::exchange(caught_up_, nullptr)();
  }

  void WriteSlice() {
    std::string_view& rest = outbox_.next.first();
    const std::string_view slice = rest.substr(0, kSliceBytes);
    rest.remove_prefix(slice.size());
    writing_ = true;
    moved_at_ = server_->loop.Now();
    // The client's kernel takes bytes in steps of about a whole slice, however short this one is.
    timeout_.FireAt(moved_at_ + server_->TimeToTransfer(kSliceBytes));
    socket_->Write(slice, "", shared_from_this());
  }

  void OnWritten(bool ok) override {
    writing_ = false;
    if (!ok || evicted_) Close();
    if (phase_ == Phase::kClosed) return;
    if (phase_ == Phase::kHandling) timeout_.Cancel();
    if (phase_ != Phase::kReceiving) hold.Set(std::min(hold.size(), request_bytes_ + outbox_.bytes()));
    Flush();
  }

  void Finish() {
    hold.Set(request_bytes_ = 0);
    if (!hold.IsIn(*server_->buffers)) std::ignore = hold.MoveTo(server_->buffers);  // An empty hold fits.
    if (keep_alive_) {
      AwaitRequest();
      // A pipelined request waits its turn, so that the handler is never entered from inside an answer.
      if (!reader_->Unparsed().empty()) server_->loop.Post([self = shared_from_this()] { self->Resume(); });
      return;
    }
    phase_ = Phase::kLingering;
    discarding_ = true;
    socket_->StopWriting();
    timeout_.FireAfter(kLinger);
    Read();
  }

  // Abandons the connection. A client that is still sending its request is told `why`.
  void GiveUp(const Error& why) {
    const auto self = shared_from_this();
    if (phase_ == Phase::kReceiving && !writing_) {
      Refuse(why);
    } else {
      Close();
    }
  }

  std::shared_ptr<HttpServer::State> server_;
  const ServerOptions& options_;
  std::unique_ptr<Socket> socket_;
  std::unique_ptr<HttpReader> reader_;
  Timer timeout_;

  Outbox outbox_;

  Phase phase_ = Phase::kIdle;
  TimePoint receiving_since_ = kNever;
  TimePoint moved_at_;        // When bytes last came or went.
  size_t request_bytes_ = 0;  // The part of the hold that a stream's request has.
  bool is_new_ = true;        // It has had no request yet.
  bool is_retired_ = false;
  bool evicted_ = false;
  bool reading_ = false;
  bool writing_ = false;
  bool discarding_ = false;
  bool keep_alive_ = true;
  bool is_http11_ = true;
  bool is_head_ = false;

  std::function<void()> caught_up_;
};

}  // namespace

void ServeHttp1(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket) {
  std::make_shared<Http1Connection>(std::move(server), std::move(socket))->Start();
}

}  // namespace spillway::net
