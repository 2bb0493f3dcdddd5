#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/net/buffers.h"
#include "lib/net/event_loop.h"
#include "lib/net/http_message.h"

namespace spillway::net {

class ServerConnection;

// The means to answer one request: by one call of Send, or by StartStream, SendPiece and EndStream. If it is
// destroyed before then the connection is cut, so that the client cannot take a part for the whole. Once the
// client has gone every call does nothing.
class Responder {
 public:
  Responder() = default;
  explicit Responder(std::shared_ptr<ServerConnection> connection) : connection_(std::move(connection)) {}
  Responder(Responder&&) noexcept = default;
  Responder& operator=(Responder&& other) noexcept;
  ~Responder();

  // `headers` is the text of a Headers.
  void Send(int status, std::string_view headers, std::string body);
  void Send(Response response) { Send(response.status, response.headers.text(), std::move(response.body)); }

  void StartStream(int status, std::string_view headers);
  // Sends `piece`, buffering what the client has not read yet. Returns false if the buffer has reached one
  // client's limit, and then calls `caught_up` once the client has read it all.
  bool SendPiece(std::string_view piece, std::function<void()> caught_up);
  void EndStream();

  // Calls `callback` if the client goes away unanswered while this Responder exists.
  void OnAbandoned(std::function<void()> callback);
  // Counts `bytes` more against the server's limit on buffered bytes, for as long as the request's own body
  // counts. Fails if they do not fit.
  Result<> Reserve(size_t bytes);
  // Counts this request and its answer against `buffers`, in place of the server's. Fails if the request does
  // not fit there.
  Result<> CountAgainst(std::shared_ptr<Buffers> buffers);

 private:
  std::shared_ptr<ServerConnection> connection_;
};

struct ServerOptions {
  std::vector<std::string> addresses = {"127.0.0.1"};
  int port = 0;  // 0 takes any free port.

  size_t max_head_bytes = size_t{32} << 10;
  size_t max_body_bytes = size_t{64} << 20;
  size_t max_buffered_bytes = size_t{256} << 20;  // The limit of the server's Buffers.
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

  // Makes the answer to a request that breaks a limit or is not HTTP. The error's code is the status.
  std::function<Response(const Error&)> refuse = [](const Error& error) {
    return Response{.status = error.code, .body = error.message};
  };
};

// An HTTP/1.1 server. Destroying it cuts its connections.
class HttpServer {
 public:
  using Handler = std::function<void(Request, Responder)>;
  struct State;

  static Result<std::unique_ptr<HttpServer>> Listen(EventLoop& loop, ServerOptions options, Handler handler);
  explicit HttpServer(std::shared_ptr<State> state) : state_(std::move(state)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // Changes the ServerOptions of the same names while the server runs.
  void SetByteLimits(size_t max_body_bytes, size_t max_buffered_bytes);
  // Stops listening, and closes each connection after its next answer or `idle_timeout_when_draining` of
  // quiet. Calls `done` once all are closed.
  void Drain(std::function<void()> done);

  [[nodiscard]] int port() const;
  [[nodiscard]] size_t connections() const;
  // The server's count of buffered bytes. When the limit is reached, the server disconnects clients that hold
  // many bytes and transfer them slowly.
  [[nodiscard]] const std::shared_ptr<Buffers>& buffers() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace spillway::net
