#include "lib/net/http_server.h"

#include <algorithm>

#include "lib/net/server/server_state.h"

namespace spillway::net {
namespace {

// One stream may buffer 1/8 of the byte limit ahead of its client: by default, minutes of audio.
constexpr size_t kPartForOneStream = 8;
// When the buffers are full, a client that has transferred nothing for this long may be evicted.
constexpr Seconds kStalled = 3s;
// A client that is still transferring may be evicted only if it holds this many times the bytes that are
// wanted, so clients of similar size never evict each other.
constexpr size_t kFarLarger = 8;

}  // namespace

Error TooSlow() { return {.message = "the request came too slowly", .code = 408}; }

void HttpServer::State::Accept(const std::shared_ptr<Accepted>& connection) {
  // While it drains, the others may have finished doing so.
  if (spread_over.empty() || draining) return ServeHttp1(shared_from_this(), connection->TakeFor(loop));
  const Entrance& next = spread_over[accepted++ % spread_over.size()];
  next.mailbox_->Post([weak = next.server_, connection] {
    if (const auto server = weak.lock(); server && !server->is_destroyed)
      ServeHttp1(server, connection->TakeFor(server->loop));
  });
}

Result<> HttpServer::State::Add(ServerConnection* connection) {
  connections.insert(connection);
  if (connections.size() <= options.max_connections) return {};
  ServerConnection* const longest = std::ranges::min(connections, {}, &ServerConnection::idle_since);
  if (loop.Now() - longest->idle_since() < kStalled) {
    return Error{.message = std::format("there are more than {} connections", options.max_connections),
                 .code = 429};
  }
  longest->Close();
  return {};
}

void HttpServer::State::Remove(ServerConnection* connection) {
  connections.erase(connection);
  ReportIfDrained();
}

void HttpServer::State::ReportIfDrained() {
  if (drained && connections.empty()) loop.Post(std::exchange(drained, nullptr));
}

void HttpServer::State::Reclaim(size_t missing, size_t size) {
  std::vector<Transfer> transfers;
  for (ServerConnection* connection : connections) connection->ListTransfers(transfers);
  const TimePoint now = loop.Now();
  std::vector<std::pair<size_t, const Transfer*>> victims;
  size_t total = 0;
  for (const Transfer& transfer : transfers) {
    const size_t bytes = transfer.hold.IsIn(*buffers) ? transfer.hold.size() : 0;
    if (bytes > 0 && (now - transfer.moved_at >= kStalled || bytes / kFarLarger >= size))
      total += victims.emplace_back(bytes, &transfer).first;
  }
  if (total < missing) return;
  std::ranges::sort(victims, std::greater{});
  for (const auto& [bytes, transfer] : victims) {
    transfer->evict();
    if (bytes >= missing) return;
    missing -= bytes;
  }
}

bool HttpServer::State::HoldUnsent(Hold& hold, size_t request_bytes, size_t unsent) const {
  const bool has_room = unsent <= buffers->limit / kPartForOneStream && hold.MakeRoom(request_bytes + unsent);
  hold.Set(request_bytes + unsent);
  return has_room;
}

Seconds HttpServer::State::TimeToTransfer(size_t bytes) const {
  return options.transfer_timeout + Seconds(static_cast<double>(bytes) / options.min_bytes_per_second);
}

Seconds HttpServer::State::IdleTimeout() const {
  return draining ? options.idle_timeout_when_draining : options.idle_timeout;
}

Result<std::unique_ptr<HttpServer>> HttpServer::Listen(EventLoop& loop, ServerOptions options,
                                                       Handler handler) {
  const auto state = std::make_shared<State>(loop, std::move(options), std::move(handler));
  const auto accept = std::bind_front(&State::Accept, state.get());
  state->buffers->reclaim = std::bind_front(&State::Reclaim, state.get());
  state->port = state->options.port;
  for (const std::string& address : state->options.addresses) {
    auto listener = Listener::Open(loop, address, state->port, accept);
    if (!listener.ok()) return listener.error();
    state->port = state->listeners.emplace_back(*std::move(listener))->port();
  }
  return std::make_unique<HttpServer>(state);
}

HttpServer::~HttpServer() {
  state_->is_destroyed = true;
  state_->listeners.clear();
  state_->drained = nullptr;
  state_->buffers->reclaim = nullptr;
  while (!state_->connections.empty()) (*state_->connections.begin())->Close();
}

void HttpServer::SetByteLimits(size_t max_body_bytes, size_t max_buffered_bytes) {
  state_->options.max_body_bytes = max_body_bytes;
  state_->buffers->limit = max_buffered_bytes;
}

void HttpServer::SpreadOver(std::vector<Entrance> servers) { state_->spread_over = std::move(servers); }

void HttpServer::RetireConnections() {
  for (ServerConnection* connection : state_->connections) connection->Retire();
}

void HttpServer::Drain(std::function<void()> done) {
  state_->draining = true;
  for (const std::unique_ptr<Listener>& listener : std::exchange(state_->listeners, {}))
    listener->AcceptWaiting();
  state_->drained = std::move(done);
  for (ServerConnection* connection : state_->connections) connection->Drain();
  state_->ReportIfDrained();
}

int HttpServer::port() const { return state_->port; }

HttpServer::Entrance HttpServer::entrance() const {
  Entrance entrance;
  entrance.mailbox_ = state_->loop.mailbox();
  entrance.server_ = state_;
  return entrance;
}

size_t HttpServer::connections() const { return state_->connections.size(); }

const std::shared_ptr<Buffers>& HttpServer::buffers() const { return state_->buffers; }

}  // namespace spillway::net
