#include "lib/net/http2/grpc_client.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "lib/net/http2/grpc_call.h"

namespace spillway::net {
namespace {

// A server that has sent nothing for this long, though calls wait for it, may be cut off with no sign. New
// calls then go over a new connection.
constexpr Seconds kSuspectSilence = 10s;
// A server may allow any number of calls on a connection, but works on each connection with one thread.
constexpr uint32_t kMostCallsOnOne = 1000;

class Connection;

}  // namespace

struct GrpcClient::Pool final : GrpcCall::Origin, std::enable_shared_from_this<Pool> {
  Pool(EventLoop& event_loop, const Url& url, const ClientOptions& client_options)
      : Origin(event_loop, url, client_options), connector(Connector::Make(loop, url, Speaks::kHttp2)) {}

  void Place(std::shared_ptr<GrpcCall> call) override;
  void Connect();
  void OnConnected(Connection* connection);
  void OnNotConnected(const Error& why);

  std::unique_ptr<Connector> connector;
  std::vector<Connection*> connections;
  std::deque<std::shared_ptr<GrpcCall>> waiting;  // For the connection that is being made.
  bool is_connecting = false;
  bool is_open = true;
};

namespace {

// It takes calls only once the server's settings have come. Those give its limit, and show that it speaks
// HTTP/2.
class Connection final : public Http2Session {
 public:
  Connection(std::shared_ptr<GrpcClient::Pool> pool, std::unique_ptr<Socket> socket)
      : Http2Session(pool->loop, std::move(socket), 0), pool_(std::move(pool)), active_at_(heard_at_) {}
  // A loop that is destroyed drops its connections without closing them.
  ~Connection() override { std::erase(pool_->connections, this); }

  void Start() { Receive(""); }

  [[nodiscard]] bool HasRoom() const {
    const uint32_t limit =
        nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    return !is_retired_ && nghttp2_session_check_request_allowed(session_) != 0 &&
           streams_.size() < std::clamp(limit, 1U, kMostCallsOnOne);
  }

  void Take(GrpcCall& call) {
    if (asked_at_ <= heard_at_) {
      asked_at_ = call.started_at();
      ReviewBy(asked_at_ + kSuspectSilence);
    }
    has_had_call_ = true;
    call.Start(*this);
  }

 private:
  void NoteControl(const nghttp2_frame& frame) override {
    has_settings_ = has_settings_ || frame.hd.type == NGHTTP2_SETTINGS;
  }

  TimePoint Review() override {
    const TimePoint now = loop().Now();
    if (!has_settings_) return DisconnectAt(active_at_ + pool_->options.connect_timeout);
    if (!std::exchange(is_ready_, true)) pool_->OnConnected(this);
    const bool has_call = std::ranges::any_of(
        streams_, [](const auto& entry) { return !static_cast<const GrpcCall&>(*entry.second).is_over(); });
    if (std::exchange(has_had_call_, has_call)) active_at_ = now;
    const TimePoint suspect_at = asked_at_ > heard_at_ && !is_retired_ ? asked_at_ + kSuspectSilence : kNever;
    is_retired_ = is_retired_ || now >= suspect_at;
    // Calls that are cancelled bring no review while nothing can be written.
    if (has_call) return std::min<TimePoint>(suspect_at, now + pool_->options.idle_timeout);
    if (!is_retired_ && pool_->is_open) return DisconnectAt(active_at_ + pool_->options.idle_timeout);
    return DisconnectAt(streams_.empty() ? now : active_at_ + kSuspectSilence);
  }

  TimePoint DisconnectAt(TimePoint due) {
    if (loop().Now() >= due) Disconnect();
    return due;
  }

  void OnClosed() override {
    std::erase(pool_->connections, this);
    if (!is_ready_)
      pool_->OnNotConnected(Fail("{} does not answer in HTTP/2, which gRPC needs", pool_->authority));
  }

  std::shared_ptr<GrpcClient::Pool> pool_;
  TimePoint active_at_;        // When it last had a call.
  TimePoint asked_at_;         // When the first call since `heard_at_` started.
  bool has_had_call_ = false;  // Since the last review.
  bool has_settings_ = false;
  bool is_ready_ = false;
  bool is_retired_ = false;
};

}  // namespace

void GrpcClient::Pool::Place(std::shared_ptr<GrpcCall> call) {
  if (call->is_over()) return;
  if (const auto free = std::ranges::find_if(connections, &Connection::HasRoom); free != connections.end())
    return (*free)->Take(*call);
  waiting.push_back(std::move(call));
  if (!std::exchange(is_connecting, true)) Connect();
}

void GrpcClient::Pool::Connect() {
  const Seconds timeout = std::min(options.connect_timeout, waiting.front()->due() - loop.Now());
  connector->Connect(timeout, [pool = shared_from_this()](Result<std::unique_ptr<Socket>> socket) {
    if (!socket.ok()) return pool->OnNotConnected(socket.error());
    std::make_shared<Connection>(pool, *std::move(socket))->Start();
  });
}

void GrpcClient::Pool::OnConnected(Connection* connection) {
  if (!connection->HasRoom()) return OnNotConnected(Fail("{} takes no more calls", authority));
  is_connecting = false;
  connections.push_back(connection);
  for (std::shared_ptr<GrpcCall>& call : std::exchange(waiting, {})) Place(std::move(call));
}

void GrpcClient::Pool::OnNotConnected(const Error& why) {
  is_connecting = false;
  for (const std::shared_ptr<GrpcCall>& call : std::exchange(waiting, {}))
    call->Fail({.message = why.message, .code = kUnreachable});
}

GrpcClient::GrpcClient(EventLoop& loop, const Url& url, const ClientOptions& options)
    : pool_(std::make_shared<Pool>(loop, url, options)) {}

GrpcClient::~GrpcClient() {
  pool_->is_open = false;
  for (Connection* connection : pool_->connections) connection->ReviewBy(pool_->loop.Now());
}

Call GrpcClient::Send(const RequestView& request, Seconds timeout, std::shared_ptr<Receiver> receiver) {
  const auto call = std::make_shared<GrpcCall>(pool_, request, timeout, std::move(receiver));
  pool_->Place(call);
  return Call(call);
}

}  // namespace spillway::net
