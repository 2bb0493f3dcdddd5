#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/net/event_loop.h"
#include "lib/net/http_message.h"
#include "lib/text/url.h"

namespace spillway::net {

// The code of a failed call's Error, which is also the status that a proxy would answer with.
inline constexpr int kBroken = 502;       // The server may have run the request.
inline constexpr int kUnreachable = 503;  // The server never got the request.
inline constexpr int kTimedOut = 504;

// Takes the answer to one call. No method is called from inside Send.
class Receiver {
 public:
  virtual ~Receiver() = default;

  // Returns whether to take the body through OnPiece, as it comes. `sized` is whether its length is known.
  virtual bool OnHead(int /*status*/, const Headers& /*headers*/, bool /*sized*/) { return false; }
  virtual void OnPiece(std::string_view /*piece*/) {}
  // Reports how many bytes have arrived of a body that is not taken in pieces. May cancel the call.
  virtual void OnBuffered(size_t /*bytes*/) {}
  // Called exactly once, unless the call is cancelled. Any status is a Response.
  virtual void OnDone(Result<Response> response) = 0;
};

// A request that is sent without copying its body, which must stay as it is while the call's Receiver lives.
struct RequestView {
  std::string_view method;
  std::string_view target;
  std::string_view headers;  // The text of a Headers.
  std::string_view body;
  bool repeatable = true;  // Whether it may be sent again though the server may have run it.
  Carriage carriage;
};

// The view of `request`.
RequestView ViewOf(const Request& request, bool repeatable = true);

// A handle on a call in progress. It may be dropped, and does nothing once the call has ended.
class Call {
 public:
  class Control {
   public:
    virtual ~Control() = default;
    virtual void Cancel() = 0;
    virtual void Pause() = 0;
    virtual void Resume() = 0;
  };

  Call() = default;
  explicit Call(std::weak_ptr<Control> control) : control_(std::move(control)) {}

  // Cancels the call. In HTTP/1.1 that closes its connection, which is the only way to tell the server.
  void Cancel() const { Do(&Control::Cancel); }
  // Stops and restarts the pieces of a streamed answer.
  void Pause() const { Do(&Control::Pause); }
  void Resume() const { Do(&Control::Resume); }

 private:
  void Do(void (Control::*action)()) const {
    if (const auto control = control_.lock()) std::invoke(action, *control);
  }

  std::weak_ptr<Control> control_;
};

struct ClientOptions {
  Seconds connect_timeout = 5s;
  Seconds idle_timeout = 60s;
  size_t max_body_bytes = size_t{256} << 20;  // The limit on an answer that is not streamed.
};

class GrpcClient;

// Calls one server. GrpcClient makes the gRPC calls. The rest are HTTP/1.1, over as many kept-alive
// connections as there are calls at once. If a kept connection turns out to be closed before any of the
// answer arrives, a repeatable call is sent once more on a new one. A call that is not repeatable avoids
// connections that have idled long enough for the server to close them. Calls in progress outlive the client.
class HttpClient {
 public:
  using Done = std::function<void(Result<Response>)>;
  struct Pool;

  HttpClient(EventLoop& loop, const Url& url, ClientOptions options = {});
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  // `timeout` covers the whole call; for a streamed answer, each wait for a piece.
  Call Send(const RequestView& request, Seconds timeout, std::shared_ptr<Receiver> receiver);
  Call Send(Request request, Seconds timeout, Done done);

 private:
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<GrpcClient> grpc_;  // Made for the first such call.
};

// Keeps a request while it is sent, and passes the whole answer to a callback.
class OwningReceiver final : public Receiver {
 public:
  OwningReceiver(Request request, HttpClient::Done done)
      : request_(std::move(request)), done_(std::move(done)) {}

  [[nodiscard]] RequestView View() const { return ViewOf(request_); }
  void OnDone(Result<Response> response) override { done_(std::move(response)); }

 private:
  Request request_;
  HttpClient::Done done_;
};

}  // namespace spillway::net
