#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/net/event_loop.h"
#include "lib/net/responder.h"

namespace spillway::net {

// What a gRPC request must have sent before the handler gets it.
enum class Awaited : uint8_t {
  kEnd,           // All of it.
  kFirstMessage,  // Its first message, after which it may stay open.
  kUnknown,       // The same, unless it sends none at once: then it may be waiting for the server to speak.
};

struct ServerOptions {
  std::vector<std::string> addresses = {"127.0.0.1"};
  int port = 0;  // 0 takes any free port.

  size_t max_head_bytes = size_t{32} << 10;
  size_t max_body_bytes = size_t{64} << 20;       // For gRPC, also the limit on each message of a stream.
  size_t max_buffered_bytes = size_t{256} << 20;  // The limit of the server's Buffers.
  // Where to count those bytes, if servers on other threads count theirs against the same limit.
  std::shared_ptr<std::atomic<size_t>> buffered_bytes = std::make_shared<std::atomic<size_t>>();
  size_t max_connections = 16'384;
  Seconds idle_timeout = 620s;  // Longer than that of the cloud load balancers, so that they close first.
  // The idle timeout during Drain. Closing a connection can race with a request on its way, which
  // then fails. Within this time an active client sends one more request, whose answer tells it to close the
  // connection, and most others close it themselves. It must end within a pod's grace period.
  Seconds idle_timeout_when_draining = 20s;
  // The time that a client has to send a request, or to read each part of an answer. One second is added for
  // every `min_bytes_per_second` bytes to transfer.
  Seconds transfer_timeout = 10s;
  double min_bytes_per_second = 16'384;

  // The calls at once on one HTTP/2 connection. More wait unseen in their client, so it is above what a
  // service's queue usually holds.
  uint32_t max_streams = 4096;
  // A Service balances connections, and a gRPC client keeps one for ever. It is asked for a new one after
  // this long, so that new pods get their part.
  Seconds max_connection_age = 5min;
  std::function<Awaited(std::string_view method)> awaited = [](std::string_view) {
    return Awaited::kUnknown;
  };

  // Makes the answer to a request that breaks a limit or is not HTTP. The error's code is the status.
  std::function<Response(const Error&)> refuse = [](const Error& error) {
    return Response{.status = error.code, .body = error.message};
  };
};

// A server of HTTP/1.1 and, on the same port, HTTP/2 without TLS. Destroying it cuts its connections.
class HttpServer {
 public:
  using Handler = std::function<void(Request, Responder)>;
  struct State;
  // The way in for requests that a server on another thread has read. It may outlive this server.
  class Entrance {
   public:
    // `loop` is the calling thread's.
    void HandOver(EventLoop& loop, Request request, Responder responder) const;

   private:
    friend class HttpServer;
    friend struct State;

    std::shared_ptr<Mailbox> mailbox_;
    std::weak_ptr<State> server_;
  };

  static Result<std::unique_ptr<HttpServer>> Listen(EventLoop& loop, ServerOptions options, Handler handler);
  explicit HttpServer(std::shared_ptr<State> state) : state_(std::move(state)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // Changes the ServerOptions of the same names while the server runs.
  void SetByteLimits(size_t max_body_bytes, size_t max_buffered_bytes);
  // Passes new connections to these servers in turn. With none, it serves them itself.
  void SpreadOver(std::vector<Entrance> servers);
  // Has each client make a new connection after its next answer, so that they spread anew.
  void RetireConnections();
  // Stops listening, and closes each connection after its next answer or `idle_timeout_when_draining` of
  // quiet. Calls `done` once all are closed.
  void Drain(std::function<void()> done);

  [[nodiscard]] int port() const;
  [[nodiscard]] Entrance entrance() const;
  [[nodiscard]] size_t connections() const;
  // The server's count of buffered bytes. When the limit is reached, the server disconnects clients that hold
  // many bytes and transfer them slowly.
  [[nodiscard]] const std::shared_ptr<Buffers>& buffers() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace spillway::net
