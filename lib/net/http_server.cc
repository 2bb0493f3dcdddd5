#include "lib/net/http_server.h"

#include <algorithm>
#include <boost/beast/http/status.hpp>
#include <unordered_set>
#include <vector>

#include "lib/net/http_reader.h"
#include "lib/net/outbox.h"
#include "lib/net/socket.h"

namespace spillway::net {
namespace {

// How long to keep reading before a close. Closing with unread bytes resets the connection, which can destroy
// the answer before the client reads it.
constexpr Seconds kLinger = 2s;

// An answer is written in slices of this size while its client is behind, and each must go in time.
constexpr size_t kSliceBytes = size_t{256} << 10;
// One stream may buffer 1/8 of the byte limit ahead of its client: by default, minutes of audio.
constexpr size_t kPartForOneStream = 8;
// When the buffers are full, a client that has transferred nothing for this long may be evicted.
constexpr Seconds kStalled = 3s;
// A client that is still transferring may be evicted only if it holds this many times the bytes that are
// wanted, so clients of similar size never evict each other.
constexpr size_t kFarLarger = 8;

Error BuffersFull() { return {.message = "too many bytes of requests are waiting; try again", .code = 429}; }

}  // namespace

struct HttpServer::State {
  EventLoop& loop;
  ServerOptions options;
  Handler handler;
  std::vector<std::unique_ptr<Listener>> listeners;
  int port = 0;
  std::unordered_set<ServerConnection*> connections;
  std::shared_ptr<Buffers> buffers = std::make_shared<Buffers>(options.max_buffered_bytes);
  bool draining = false;
  std::function<void()> drained;

  void Reclaim(size_t missing, size_t size);
  // Closes the connection that has been idle for longest. Returns false if none is idle.
  bool CloseLongestIdle();
  void ReportIfDrained() {
    if (drained && connections.empty()) loop.Post(std::exchange(drained, nullptr));
  }
};

// One client's connection, which serves one request at a time. A read stays pending while the handler works,
// in order to notice if the client leaves.
class ServerConnection final : public Socket::Owner, public std::enable_shared_from_this<ServerConnection> {
 public:
  ServerConnection(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket)
      : server_(std::move(server)),
        options_(server_->options),
        socket_(std::move(socket)),
        reader_(HttpReader::Make(HttpReader::Reads::kRequests, options_.max_head_bytes)),
        timeout_(server_->loop, [this] { OnTimeout(); }),
        hold_(server_->buffers) {}

  void Start() {
    server_->connections.insert(this);
    AwaitRequest();
    if (server_->connections.size() > options_.max_connections && !server_->CloseLongestIdle()) {
      Refuse({.message = std::format("there are more than {} connections", options_.max_connections),
              .code = 429});
    }
    Read();
  }

  void Drain() {
    if (phase_ == Phase::kIdle) timeout_.FireAt(moved_at_ + options_.idle_timeout_when_draining);
  }

  void Close() {
    if (phase_ == Phase::kClosed) return;
    const auto self = weak_from_this().lock();
    phase_ = Phase::kClosed;
    socket_->Close();
    timeout_.Cancel();
    caught_up_ = nullptr;
    server_->connections.erase(this);
    server_->ReportIfDrained();
    if (abandoned_) std::exchange(abandoned_, nullptr)();
  }

  void Send(int status, std::string_view headers, std::string body) {
    abandoned_ = nullptr;
    if (phase_ != Phase::kHandling) return;
    AppendHead(status, headers);
    if (is_head_ || status == 204 || status == 304) {
      body.clear();
    } else {
      AppendContentLength(outbox_.text(), body.size());
    }
    outbox_.text() += "\r\n";
    hold_.Set(body.size());
    outbox_.End(std::move(body));
    phase_ = Phase::kAnswered;
    Flush();
  }

  void StartStream(int status, std::string_view headers) {
    if (phase_ != Phase::kHandling) return;
    keep_alive_ = keep_alive_ && is_http11_;
    AppendHead(status, headers);
    request_bytes_ = hold_.size();
    outbox_.text() += is_http11_ ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n";
    Flush();
  }

  bool SendPiece(std::string_view piece, std::function<void()> caught_up) {
    if (phase_ != Phase::kHandling || piece.empty() || evicted_) return true;
    std::string& text = outbox_.text();
    if (is_http11_) text += std::format("{:x}\r\n", piece.size());
    text.append(piece).append(is_http11_ ? "\r\n" : "");
    Flush();
    if (!writing_) return true;
    const size_t size = request_bytes_ + outbox_.bytes();
    const bool has_room =
        outbox_.bytes() <= server_->buffers->limit / kPartForOneStream && hold_.MakeRoom(size);
    if (!evicted_) hold_.Set(size);
    if (!has_room) caught_up_ = std::move(caught_up);
    return has_room;
  }

  void EndStream() {
    abandoned_ = caught_up_ = nullptr;
    if (phase_ != Phase::kHandling || evicted_) return;
    if (is_http11_) outbox_.text() += "0\r\n\r\n";
    phase_ = Phase::kAnswered;
    Flush();
  }

  void OnAbandoned(std::function<void()> callback) { abandoned_ = std::move(callback); }
  Result<> Reserve(size_t bytes) { return hold_.TrySet(hold_.size() + bytes) ? Result<>() : BuffersFull(); }

  Result<> CountAgainst(std::shared_ptr<Buffers> buffers) {
    return hold_.MoveTo(std::move(buffers)) ? Result<>() : BuffersFull();
  }

  // The bytes that evicting this connection would free for a hold of `size`, or 0 if it may not be evicted. A
  // request that the handler is working on is never evicted.
  [[nodiscard]] size_t Reclaimable(size_t size, TimePoint now) const {
    if ((!writing_ && phase_ != Phase::kReceiving) || !hold_.IsIn(*server_->buffers)) return 0;
    return now - moved_at_ >= kStalled || hold_.size() / kFarLarger >= size ? hold_.size() : 0;
  }

  // Releases the connection's bytes at once but gives up on it later, since this is called from inside
  // other requests' handlers.
  void Evict() {
    evicted_ = true;
    hold_.Set(0);
    server_->loop.Post([self = shared_from_this()] { self->GiveUp(BuffersFull()); });
  }

  [[nodiscard]] TimePoint idle_since() const { return phase_ == Phase::kIdle ? moved_at_ : kNever; }

 private:
  enum class Phase : uint8_t { kIdle, kReceiving, kHandling, kAnswered, kLingering, kClosed };

  void AwaitRequest() {
    phase_ = Phase::kIdle;
    is_head_ = false;
    receiving_since_ = kNever;
    moved_at_ = server_->loop.Now();
    reader_->Begin();
    timeout_.FireAt(moved_at_ +
                    (server_->draining ? options_.idle_timeout_when_draining : options_.idle_timeout));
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
    Resume();
  }

  void Resume() {
    if (phase_ == Phase::kIdle && reader_->HasUnparsedBytes()) phase_ = Phase::kReceiving;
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
      return claimed > options_.max_body_bytes || hold_.MakeRoom(claimed);
    }
    return hold_.TrySet(message.headers.text().size() + reader_->BodyBytes());
  }

  void AwaitMore() {
    if (receiving_since_ == kNever) receiving_since_ = server_->loop.Now();
    timeout_.FireAt(receiving_since_ + TimeToTransfer(reader_->BodyBytes()));
    if (HttpReader::Message& message = reader_->message(); std::exchange(message.expects_continue, false)) {
      outbox_.text() += "HTTP/1.1 100 Continue\r\n\r\n";
      Flush();
    }
  }

  void Handle() {
    HttpReader::Message& message = reader_->message();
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
    Response response = options_.refuse(error);
    Send(response.status, response.headers.text(), std::move(response.body));
  }

  void AppendHead(int status, std::string_view headers) {
    namespace http = boost::beast::http;
    keep_alive_ = keep_alive_ && !server_->draining;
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
    std::string_view& rest = outbox_.next.head.empty() ? outbox_.next.body : outbox_.next.head;
    const std::string_view slice = rest.substr(0, kSliceBytes);
    rest.remove_prefix(slice.size());
    writing_ = true;
    moved_at_ = server_->loop.Now();
    // The client's kernel takes bytes in steps of about a whole slice, however short this one is.
    timeout_.FireAt(moved_at_ + TimeToTransfer(kSliceBytes));
    socket_->Write(slice, "", shared_from_this());
  }

  void OnWritten(bool ok) override {
    writing_ = false;
    if (!ok || evicted_) Close();
    if (phase_ == Phase::kClosed) return;
    if (phase_ == Phase::kHandling) timeout_.Cancel();
    if (phase_ != Phase::kReceiving) hold_.Set(std::min(hold_.size(), request_bytes_ + outbox_.bytes()));
    Flush();
  }

  void Finish() {
    hold_.Set(request_bytes_ = 0);
    if (!hold_.IsIn(*server_->buffers)) std::ignore = hold_.MoveTo(server_->buffers);  // An empty hold fits.
    if (keep_alive_) {
      AwaitRequest();
      // A pipelined request waits its turn, so that the handler is never entered from inside an answer.
      if (reader_->HasUnparsedBytes()) server_->loop.Post([self = shared_from_this()] { self->Resume(); });
      return;
    }
    phase_ = Phase::kLingering;
    discarding_ = true;
    socket_->StopWriting();
    timeout_.FireAfter(kLinger);
    Read();
  }

  void OnTimeout() { GiveUp({.message = "the request came too slowly", .code = 408}); }

  // Abandons the connection. A client that is still sending its request is told `why`.
  void GiveUp(const Error& why) {
    const auto self = shared_from_this();
    if (phase_ == Phase::kReceiving && !writing_) {
      Refuse(why);
    } else {
      Close();
    }
  }

  [[nodiscard]] Seconds TimeToTransfer(size_t bytes) const {
    return options_.transfer_timeout + Seconds(static_cast<double>(bytes) / options_.min_bytes_per_second);
  }

  std::shared_ptr<HttpServer::State> server_;
  const ServerOptions& options_;
  std::unique_ptr<Socket> socket_;
  std::unique_ptr<HttpReader> reader_;
  Timer timeout_;
  Hold hold_;
  Outbox outbox_;

  Phase phase_ = Phase::kIdle;
  TimePoint receiving_since_ = kNever;
  TimePoint moved_at_;        // When bytes last came or went.
  size_t request_bytes_ = 0;  // The part of the hold that a stream's request has.
  bool evicted_ = false;
  bool reading_ = false;
  bool writing_ = false;
  bool discarding_ = false;
  bool keep_alive_ = true;
  bool is_http11_ = true;
  bool is_head_ = false;

  std::function<void()> abandoned_;
  std::function<void()> caught_up_;
};

void HttpServer::State::Reclaim(size_t missing, size_t size) {
  const TimePoint now = loop.Now();
  std::vector<std::pair<size_t, ServerConnection*>> victims;
  size_t total = 0;
  for (ServerConnection* connection : connections) {
    if (const size_t bytes = connection->Reclaimable(size, now); bytes > 0)
      total += victims.emplace_back(bytes, connection).first;
  }
  if (total < missing) return;
  std::ranges::sort(victims, std::greater{});
  for (const auto& [bytes, connection] : victims) {
    connection->Evict();
    if (bytes >= missing) return;
    missing -= bytes;
  }
}

bool HttpServer::State::CloseLongestIdle() {
  ServerConnection* const longest = std::ranges::min(connections, {}, &ServerConnection::idle_since);
  if (loop.Now() - longest->idle_since() < kStalled) return false;
  longest->Close();
  return true;
}

Responder& Responder::operator=(Responder&& other) noexcept {
  const Responder replaced(std::exchange(connection_, std::move(other.connection_)));
  return *this;
}

Responder::~Responder() {
  if (!connection_) return;
  connection_->OnAbandoned(nullptr);
  connection_->Close();
}

void Responder::Send(int status, std::string_view headers, std::string body) {
  std::exchange(connection_, nullptr)->Send(status, headers, std::move(body));
}

void Responder::StartStream(int status, std::string_view headers) {
  connection_->StartStream(status, headers);
}

bool Responder::SendPiece(std::string_view piece, std::function<void()> caught_up) {
  return connection_->SendPiece(piece, std::move(caught_up));
}

void Responder::EndStream() { std::exchange(connection_, nullptr)->EndStream(); }

void Responder::OnAbandoned(std::function<void()> callback) { connection_->OnAbandoned(std::move(callback)); }

Result<> Responder::Reserve(size_t bytes) { return connection_->Reserve(bytes); }

Result<> Responder::CountAgainst(std::shared_ptr<Buffers> buffers) {
  return connection_->CountAgainst(std::move(buffers));
}

Result<std::unique_ptr<HttpServer>> HttpServer::Listen(EventLoop& loop, ServerOptions options,
                                                       Handler handler) {
  auto state = std::make_shared<State>(
      State{.loop = loop, .options = std::move(options), .handler = std::move(handler)});
  const auto accept = [server = std::weak_ptr(state)](std::unique_ptr<Socket> socket) {
    std::make_shared<ServerConnection>(server.lock(), std::move(socket))->Start();
  };
  state->buffers->reclaim = std::bind_front(&State::Reclaim, state.get());
  state->port = state->options.port;
  for (const std::string& address : state->options.addresses) {
    auto listener = Listener::Open(loop, address, state->port, accept);
    if (!listener.ok()) return listener.error();
    state->port = state->listeners.emplace_back(*std::move(listener))->port();
  }
  return std::make_unique<HttpServer>(std::move(state));
}

HttpServer::~HttpServer() {
  state_->listeners.clear();
  state_->drained = nullptr;
  state_->buffers->reclaim = nullptr;
  while (!state_->connections.empty()) (*state_->connections.begin())->Close();
}

void HttpServer::SetByteLimits(size_t max_body_bytes, size_t max_buffered_bytes) {
  state_->options.max_body_bytes = max_body_bytes;
  state_->buffers->limit = max_buffered_bytes;
}

void HttpServer::Drain(std::function<void()> done) {
  for (const std::unique_ptr<Listener>& listener : std::exchange(state_->listeners, {}))
    listener->AcceptWaiting();
  state_->draining = true;
  state_->drained = std::move(done);
  for (ServerConnection* connection : state_->connections) connection->Drain();
  state_->ReportIfDrained();
}

int HttpServer::port() const { return state_->port; }

size_t HttpServer::connections() const { return state_->connections.size(); }

const std::shared_ptr<Buffers>& HttpServer::buffers() const { return state_->buffers; }

}  // namespace spillway::net
