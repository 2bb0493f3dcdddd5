// Lets one thread's server handle a request whose client is connected to another's. Each half of a handover
// is touched by its own thread alone, and knows the other by a Remote.

#include <utility>

#include "lib/net/http_reader.h"
#include "lib/net/server/server_state.h"

namespace spillway::net {
namespace {

// A streamed answer pauses when this much of it is on its way between the threads. It is acknowledged in
// quarters, so that one that flows never pauses.
constexpr size_t kMostInTransit = size_t{256} << 10;
constexpr size_t kAcknowledgeEvery = kMostInTransit / 4;

// An object on another thread.
template <typename T>
struct Remote {
  std::shared_ptr<Mailbox> mailbox;
  std::weak_ptr<T> object;

  // Runs `task` with the object on its thread, unless it has gone.
  template <typename Task>
  void Post(Task task) const {
    mailbox->Post([weak = object, task = std::move(task)]() mutable {
      if (const std::shared_ptr<T> locked = weak.lock()) task(*locked);
    });
  }
};

// The half at the client's connection. Its Responder's callback owns it, so it lasts until the answer ends.
struct ClientHalf {
  Responder responder;
  std::function<void(size_t)> acknowledge;
  size_t unacknowledged = 0;

  void PassOn(std::string_view piece) {
    unacknowledged += piece.size();
    const auto caught_up = [this] { acknowledge(std::exchange(unacknowledged, 0)); };
    if (responder.SendPiece(piece, caught_up) && unacknowledged >= kAcknowledgeEvery) caught_up();
  }
};

// The half at the server that handles the request.
class HandlerHalf final : public ServerConnection,
                          public Stream,
                          public std::enable_shared_from_this<HandlerHalf> {
 public:
  HandlerHalf(std::shared_ptr<HttpServer::State> server, Remote<ClientHalf> client)
      : Stream(server->buffers), server_(std::move(server)), client_(std::move(client)) {}

  void Start(Request request) {
    const ServerOptions& options = server_->options;
    Result<> admitted = server_->Add(this);
    if (admitted.ok() && request.body.size() > options.max_body_bytes)
      admitted = BodyTooLarge(options.max_body_bytes);
    if (admitted.ok() && !hold.TrySet(request.headers.text().size() + request.body.size()))
      admitted = BuffersFull();
    if (!admitted.ok()) return Send(options.refuse(admitted.error()));
    server_->handler(std::move(request), Responder(shared_from_this()));
  }

  void Send(Response response) override {
    End([response = std::move(response)](ClientHalf& client) mutable {
      client.responder.Send(std::move(response));
    });
  }

  void StartStream(int status, const Headers& headers) override {
    client_.Post([status, headers](ClientHalf& client) { client.responder.StartStream(status, headers); });
  }

  bool SendPiece(std::string_view piece, std::function<void()> caught_up) override {
    client_.Post([piece = std::string(piece)](ClientHalf& client) { client.PassOn(piece); });
    in_transit_ += piece.size();
    if (in_transit_ <= kMostInTransit) return true;
    caught_up_ = std::move(caught_up);
    return false;
  }

  void OnAcknowledged(size_t bytes) {
    in_transit_ -= bytes;
    if (caught_up_ && in_transit_ <= kMostInTransit) std::exchange(caught_up_, nullptr)();
  }

  void EndStream(const Headers& trailers) override {
    End([trailers](ClientHalf& client) { client.responder.EndStream(trailers); });
  }

  void Cut() override {
    End([](ClientHalf& client) { client.responder = {}; });
  }

  void Close() override {
    const auto self = shared_from_this();
    Cut();
    if (on_abandoned) std::exchange(on_abandoned, nullptr)();
  }

  void Drain() override {}
  void Retire() override {}
  void ListTransfers(std::vector<Transfer>& /*transfers*/) override {}
  [[nodiscard]] TimePoint idle_since() const override { return kNever; }

 private:
  template <typename Task>
  void End(Task task) {
    if (std::exchange(has_ended_, true)) return;
    client_.Post(std::move(task));
    caught_up_ = nullptr;
    hold.Set(0);
    server_->Remove(this);
  }

  std::shared_ptr<HttpServer::State> server_;
  Remote<ClientHalf> client_;
  size_t in_transit_ = 0;
  std::function<void()> caught_up_;
  bool has_ended_ = false;
};

// A request between the threads. If no server takes it, its client is told so.
struct Parcel {
  Parcel(Request carried, Remote<ClientHalf> sender)
      : request(std::move(carried)), client(std::move(sender)) {}
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() {
    if (is_delivered) return;
    client.Post(
        [](ClientHalf& half) { half.responder.Send({.status = 503, .body = "the server has stopped"}); });
  }

  Request request;
  Remote<ClientHalf> client;
  bool is_delivered = false;
};

}  // namespace

void HttpServer::Entrance::HandOver(EventLoop& loop, Request request, Responder responder) const {
  const auto client = std::make_shared<ClientHalf>(std::move(responder));
  const auto parcel =
      std::make_shared<Parcel>(std::move(request), Remote<ClientHalf>{loop.mailbox(), client});
  // Set by the first task that is posted, and so before any other reads it.
  const auto handler = std::make_shared<std::weak_ptr<HandlerHalf>>();
  client->acknowledge = [mailbox = mailbox_, handler](size_t bytes) {
    mailbox->Post([handler, bytes] {
      if (const auto half = handler->lock()) half->OnAcknowledged(bytes);
    });
  };
  client->responder.OnAbandoned([client, mailbox = mailbox_, handler] {
    mailbox->Post([handler] {
      if (const auto half = handler->lock()) half->Close();
    });
  });
  mailbox_->Post([weak = server_, parcel, handler] {
    const std::shared_ptr<State> server = weak.lock();
    if (!server || server->is_destroyed) return;
    parcel->is_delivered = true;
    const auto half = std::make_shared<HandlerHalf>(server, parcel->client);
    *handler = half;
    half->Start(std::move(parcel->request));
  });
}

}  // namespace spillway::net
