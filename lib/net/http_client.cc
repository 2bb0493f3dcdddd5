#include "lib/net/http_client.h"

#include <vector>

#include "lib/net/http2/grpc_client.h"
#include "lib/net/http_reader.h"
#include "lib/net/socket.h"

namespace spillway::net {
namespace {

// How long an idle connection can be trusted to stay open. Gunicorn closes one after 2 s, and Uvicorn after
// 5. A server that speaks TLS is a platform's front end, which waits a minute or more.
constexpr Seconds kSurelyOpen = 1s;
constexpr Seconds kSurelyOpenOverTls = 30s;

class Connection;

struct HttpCall final : Call::Control {
  void Cancel() override;
  void Pause() override;
  void Resume() override;

  std::string head;  // With the body, if that is small.
  std::string_view large_body;
  bool bodiless = false;
  bool repeatable = true;
  Seconds timeout{};
  TimePoint deadline;
  std::shared_ptr<Receiver> receiver;
  Connection* connection = nullptr;
  bool cancelled = false;
  bool sent = false;  // Once sent, the request may be what brought the server down.
};

}  // namespace

struct HttpClient::Pool : std::enable_shared_from_this<Pool> {
  Pool(EventLoop& event_loop, const Url& server, ClientOptions client_options)
      : loop(event_loop),
        url(server),
        authority(server.Authority()),
        options(client_options),
        connector(Connector::Make(loop, url, Speaks::kHttp1)) {}

  void Connect(std::shared_ptr<HttpCall> call);

  EventLoop& loop;
  Url url;
  std::string authority;
  ClientOptions options;
  std::unique_ptr<Connector> connector;
  std::vector<Connection*> idle;  // The last is used first, so that those not needed time out.
  bool open = true;
};

namespace {

// A read is pending even while the connection is idle: it keeps the connection alive, and sees it closed.
class Connection final : public Socket::Owner, public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<HttpClient::Pool> pool, std::unique_ptr<Socket> socket)
      : pool_(std::move(pool)),
        socket_(std::move(socket)),
        reader_(HttpReader::Make(HttpReader::Reads::kResponses, kMaxAnswerHeadBytes)),
        timeout_(pool_->loop, [this] { Fail("timed out", kTimedOut); }) {}

  // A loop that is destroyed drops its connections without closing them.
  ~Connection() override {
    if (!closed_ && !call_) std::erase(pool_->idle, this);
    TakeCall();
  }

  void Start(std::shared_ptr<HttpCall> call) {
    call_ = std::move(call);
    call_->connection = this;
    call_->sent = true;
    answering_ = streaming_ = false;
    reader_->Begin(call_->bodiless);
    timeout_.FireAt(call_->deadline);

    std::string_view head = call_->head;
    std::string_view body = call_->large_body;
    socket_->WriteNow(head, body);
    if (!head.empty() || !body.empty()) {
      writing_ = call_;
      socket_->Write(head, body, shared_from_this());
    }
    Read();
  }

  // Returns the call that was in progress.
  std::shared_ptr<HttpCall> Close() {
    if (std::exchange(closed_, true)) return nullptr;
    socket_->Close();
    timeout_.Cancel();
    paused_.reset();
    if (!call_) std::erase(pool_->idle, this);
    return TakeCall();
  }

  [[nodiscard]] bool IsSurelyOpen() const {
    return pool_->loop.Now() - idle_since_ < (pool_->url.tls ? kSurelyOpenOverTls : kSurelyOpen);
  }

  void Pause() { paused_ = shared_from_this(); }

  void Resume() {
    if (const auto self = std::exchange(paused_, nullptr)) Read();
  }

 private:
  void Read() {
    if (closed_ || paused_ || std::exchange(reading_, true)) return;
    socket_->Read(reader_->Space(), shared_from_this());
  }

  // A server may answer and close before it has read the request, so the read decides the outcome.
  void OnWritten(bool /*ok*/) override { writing_.reset(); }

  void OnRead(size_t bytes) override {
    reading_ = false;
    if (!call_) {
      Close();
    } else if (bytes == 0) {
      OnEnd();
    } else {
      answering_ = true;
      reader_->Commit(bytes);
      while (call_ && Step()) {
      }
      Read();
    }
  }

  void OnEnd() {
    if (reader_->EndsAtEof()) {
      Complete();
    } else if (reused_ && !answering_ && call_->repeatable) {
      pool_->Connect(Close());
    } else {
      Fail("closed the connection before its answer was complete", kBroken);
    }
  }

  // Returns false if more bytes are needed.
  bool Step() {
    const Result<HttpReader::Progress> progress = reader_->Advance(pool_->options.max_body_bytes);
    if (!progress.ok()) {
      Fail("gave a bad answer: " + progress.error().message, kBroken);
      return false;
    }
    if (*progress == HttpReader::Progress::kHead) {
      OnHead();
      return true;
    }
    if (streaming_) {
      PassPiece();
    } else if (const auto call = call_) {
      call->receiver->OnBuffered(reader_->BodyBytes());
    }
    if (call_ && *progress == HttpReader::Progress::kComplete) Complete();
    return false;
  }

  void OnHead() {
    const HttpReader::Message& message = reader_->message();
    if (message.status < 200) {
      reader_->Begin(call_->bodiless);  // An interim answer, such as 100 Continue.
      return;
    }
    const auto call = call_;
    streaming_ = call->receiver->OnHead(message.status, message.headers, message.length.has_value());
    if (streaming_) reader_->StreamBody();
  }

  void PassPiece() {
    timeout_.FireAfter(call_->timeout);
    std::string& piece = reader_->message().body;
    if (const auto call = call_; !piece.empty()) call->receiver->OnPiece(piece);
    piece.clear();
  }

  void Complete() {
    HttpReader::Message& message = reader_->message();
    Response response{
        .status = message.status, .headers = std::move(message.headers), .body = std::move(message.body)};
    const bool reusable = message.keep_alive && pool_->open && !writing_ && reader_->Unparsed().empty();
    const auto call = reusable ? TakeCall() : Close();
    if (reusable) {
      reused_ = true;
      paused_.reset();
      pool_->idle.push_back(this);
      idle_since_ = pool_->loop.Now();
      timeout_.FireAt(idle_since_ + pool_->options.idle_timeout);
    }
    call->receiver->OnDone(std::move(response));
  }

  void Fail(std::string_view why, int code) {
    const auto self = shared_from_this();
    if (const auto call = Close()) {
      call->receiver->OnDone(Error{.message = std::format("{} {}", pool_->authority, why), .code = code});
    }
  }

  std::shared_ptr<HttpCall> TakeCall() {
    if (call_) call_->connection = nullptr;
    return std::exchange(call_, nullptr);
  }

  std::shared_ptr<HttpClient::Pool> pool_;
  std::unique_ptr<Socket> socket_;
  std::unique_ptr<HttpReader> reader_;
  Timer timeout_;

  std::shared_ptr<HttpCall> call_;
  std::shared_ptr<HttpCall> writing_;   // Keeps the bytes that a pending write points at.
  std::shared_ptr<Connection> paused_;  // Keeps this alive while no read does.
  TimePoint idle_since_;
  bool reading_ = false;
  bool reused_ = false;
  bool answering_ = false;
  bool streaming_ = false;
  bool closed_ = false;
};

std::string Head(const HttpClient::Pool& pool, const RequestView& request, size_t room_for_body) {
  constexpr size_t kFixedText = 80;
  const Url& url = pool.url;
  std::string head;
  head.reserve(kFixedText + url.path.size() + request.target.size() + pool.authority.size() +
               request.headers.size() + room_for_body);
  head.append(request.method).append(" ").append(url.path).append(request.target);
  if (!url.query.empty())
    head.append(request.target.find('?') == std::string::npos ? "?" : "&").append(url.query);
  head.append(" HTTP/1.1\r\nHost: ").append(pool.authority).append("\r\n").append(request.headers);
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    AppendContentLength(head, request.body.size());
  }
  head += "\r\n";
  return head;
}

}  // namespace

void HttpClient::Pool::Connect(std::shared_ptr<HttpCall> call) {
  const Seconds timeout = std::min(options.connect_timeout, call->deadline - loop.Now());
  connector->Connect(
      timeout, [pool = shared_from_this(), call = std::move(call)](Result<std::unique_ptr<Socket>> socket) {
        if (call->cancelled) return;
        if (socket.ok()) {
          std::make_shared<Connection>(pool, *std::move(socket))->Start(call);
        } else {
          call->receiver->OnDone(
              Error{.message = socket.error().message, .code = call->sent ? kBroken : kUnreachable});
        }
      });
}

void HttpCall::Cancel() {
  cancelled = true;
  if (connection != nullptr) connection->shared_from_this()->Close();
}

void HttpCall::Pause() {
  if (connection != nullptr) connection->Pause();
}

void HttpCall::Resume() {
  if (connection != nullptr) connection->Resume();
}

RequestView ViewOf(const Request& request, bool repeatable) {
  return {.method = request.method,
          .target = request.target,
          .headers = request.headers.text(),
          .body = request.body,
          .repeatable = repeatable,
          .carriage = request.carriage};
}

HttpClient::HttpClient(EventLoop& loop, const Url& url, ClientOptions options)
    : pool_(std::make_shared<Pool>(loop, url, options)) {}

HttpClient::~HttpClient() {
  pool_->open = false;
  for (Connection* connection : std::exchange(pool_->idle, {})) connection->Close();
}

Call HttpClient::Send(const RequestView& request, Seconds timeout, std::shared_ptr<Receiver> receiver) {
  if (request.carriage.is_grpc) {
    if (!grpc_) grpc_ = std::make_unique<GrpcClient>(pool_->loop, pool_->url, pool_->options);
    return grpc_->Send(request, timeout, std::move(receiver));
  }
  const bool small = request.body.size() <= kSmallBody;
  auto call = std::make_shared<HttpCall>();
  call->head = Head(*pool_, request, small ? request.body.size() : 0);
  call->large_body = small ? "" : request.body;
  call->bodiless = request.method == "HEAD";
  call->repeatable = request.repeatable;
  call->timeout = timeout;
  call->deadline = pool_->loop.Now() + timeout;
  call->receiver = std::move(receiver);
  if (small) call->head += request.body;

  Call handle(call);
  while (!request.repeatable && !pool_->idle.empty() && !pool_->idle.back()->IsSurelyOpen())
    pool_->idle.back()->Close();
  if (pool_->idle.empty()) {
    pool_->Connect(std::move(call));
  } else {
    Connection* connection = pool_->idle.back();
    pool_->idle.pop_back();
    connection->Start(std::move(call));
  }
  return handle;
}

Call HttpClient::Send(Request request, Seconds timeout, Done done) {
  const auto receiver = std::make_shared<OwningReceiver>(std::move(request), std::move(done));
  return Send(receiver->View(), timeout, receiver);
}

}  // namespace spillway::net
