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
  // Keeps what the client has not taken yet. Returns false if that is as much as one client may have, and
  // then calls `caught_up` when it has taken it all.
  bool SendPiece(std::string_view piece, std::function<void()> caught_up);
  void EndStream();

  // Calls `callback` if the client goes away unanswered while this Responder exists.
  void OnAbandoned(std::function<void()> callback);
  // Counts `bytes` more against the server's limit on buffered bytes, for as long as the request's own body
  // counts. Fails if they do not fit.
  Result<> Reserve(size_t bytes);

 private:
  std::shared_ptr<ServerConnection> connection_;
};

struct ServerOptions {
  std::vector<std::string> addresses = {"127.0.0.1"};
  int port = 0;  // Any free one.

  size_t max_head_bytes = size_t{32} << 10;
  size_t max_body_bytes = size_t{64} << 20;
  size_t max_buffered_bytes = size_t{256} << 20;  // Of all that is held in the server's Buffers.
  size_t max_connections = 16'384;
  Seconds idle_timeout = 620s;  // Longer than that of the cloud load balancers, so that they close first.
  // Closing can cross a request on its way, which then fails. So a connection that is in use at all gets time
  // for one more request, whose answer tells the client to close it.
  Seconds idle_timeout_when_draining = 5s;
  // A client has this long to send a request, or to take each part of an answer, plus a second for each
  // `min_bytes_per_second`.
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

  // Changes those two options.
  void SetByteLimits(size_t max_body_bytes, size_t max_buffered_bytes);
  // Stops listening, closes each connection after its next answer or a second of quiet, and then calls
  // `done`.
  void Drain(std::function<void()> done);

  [[nodiscard]] int port() const;
  [[nodiscard]] size_t connections() const;
  // When they are full, the server cuts clients that hold much and take or send it slowly.
  [[nodiscard]] const std::shared_ptr<Buffers>& buffers() const;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace spillway::net
