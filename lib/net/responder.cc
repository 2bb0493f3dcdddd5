#include "lib/net/responder.h"

#include <utility>

namespace spillway::net {

Responder& Responder::operator=(Responder&& other) noexcept {
  const Responder replaced(std::exchange(stream_, std::move(other.stream_)));
  return *this;
}

Responder::~Responder() {
  if (stream_) Release()->Cut();
}

std::shared_ptr<Stream> Responder::Release() {
  // The callback may be what owns this Responder, so it goes last.
  const std::function<void()> dropped = std::exchange(stream_->on_abandoned, nullptr);
  return std::move(stream_);
}

Result<> Responder::Reserve(size_t bytes) {
  return stream_->hold.TrySet(stream_->hold.size() + bytes) ? Result<>() : BuffersFull();
}

Result<> Responder::CountAgainst(std::shared_ptr<Buffers> buffers) {
  return stream_->hold.MoveTo(std::move(buffers)) ? Result<>() : BuffersFull();
}

Error BuffersFull() { return {.message = "too many bytes of requests are waiting; try again", .code = 429}; }

}  // namespace spillway::net
