#pragma once

#include <unordered_set>
#include <vector>

#include "lib/net/http_server.h"
#include "lib/net/socket.h"

// What an HttpServer shares with its connections.

namespace spillway::net {

// An answer goes in slices of this size while its client is behind, and each must go in time.
inline constexpr size_t kSliceBytes = size_t{256} << 10;

// A stream whose client is sending or reading, and which may be ended to free its bytes. A request that the
// handler is working on is never one.
struct Transfer {
  const Hold& hold;
  TimePoint moved_at;           // When bytes last came or went.
  std::function<void()> evict;  // Releases the bytes at once, but ends the stream later.
};

// A client, for as long as it is in the server's `connections`.
class ServerConnection {
 public:
  virtual ~ServerConnection() = default;

  virtual void Drain() = 0;
  virtual void Retire() = 0;
  virtual void Close() = 0;
  virtual void ListTransfers(std::vector<Transfer>& transfers) = 0;
  [[nodiscard]] virtual TimePoint idle_since() const = 0;  // kNever while it has a request.
};

struct HttpServer::State : std::enable_shared_from_this<State> {
  State(EventLoop& event_loop, ServerOptions given, Handler serve)
      : loop(event_loop), options(std::move(given)), handler(std::move(serve)) {}

  EventLoop& loop;
  ServerOptions options;
  Handler handler;
  std::vector<std::unique_ptr<Listener>> listeners;
  int port = 0;
  std::unordered_set<ServerConnection*> connections;
  std::shared_ptr<Buffers> buffers =
      std::make_shared<Buffers>(options.max_buffered_bytes, options.buffered_bytes);
  std::vector<Entrance> spread_over;
  size_t accepted = 0;
  bool draining = false;
  bool is_destroyed = false;
  std::function<void()> drained;

  void Accept(const std::shared_ptr<Accepted>& connection);
  // Adds `connection`. Fails if there are too many, and none has been idle for long enough to be closed.
  Result<> Add(ServerConnection* connection);
  void Remove(ServerConnection* connection);
  void Reclaim(size_t missing, size_t size);
  void ReportIfDrained();

  // Counts an answer's `unsent` bytes beside its request's. Returns whether more may be added to them.
  bool HoldUnsent(Hold& hold, size_t request_bytes, size_t unsent) const;
  [[nodiscard]] Seconds TimeToTransfer(size_t bytes) const;
  [[nodiscard]] Seconds IdleTimeout() const;
};

Error TooSlow();

// Each of these serves a client until it goes. `received` is what has been read from `socket` already.
void ServeHttp1(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket);
void ServeHttp2(std::shared_ptr<HttpServer::State> server, std::unique_ptr<Socket> socket,
                std::string_view received);

}  // namespace spillway::net
