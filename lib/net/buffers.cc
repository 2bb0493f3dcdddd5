#include "lib/net/buffers.h"

#include <utility>

namespace spillway::net {
namespace {

// 1/16 of the limit is kept for small holds, which are those of up to 1/1024 of the limit. By default that is
// 16 MiB for holds of up to 256 KiB: thousands of ordinary requests.
constexpr size_t kPartKeptForSmall = 16;
constexpr size_t kPartThatIsSmall = 1024;

}  // namespace

bool Hold::MakeRoom(size_t size) const {
  if (Missing(size) > 0 && size <= buffers_->limit && buffers_->reclaim)
    buffers_->reclaim(Missing(size), size);
  return Missing(size) == 0;
}

bool Hold::TrySet(size_t size) {
  if (size > size_ && !MakeRoom(size)) return false;
  Set(size);
  return true;
}

void Hold::Set(size_t size) {
  if (size != size_) buffers_->count->fetch_add(size - std::exchange(size_, size), std::memory_order_relaxed);
}

bool Hold::MoveTo(std::shared_ptr<Buffers> buffers) {
  Hold there(std::move(buffers));
  if (!there.TrySet(size_)) return false;
  std::swap(buffers_, there.buffers_);
  return true;
}

size_t Hold::Missing(size_t size) const {
  const size_t others = buffers_->used() - size_;
  const size_t kept = buffers_->limit / kPartKeptForSmall;
  // One body as large as the limit itself must still be possible.
  const bool may_use_all = size <= buffers_->limit / kPartThatIsSmall || others <= kept;
  const size_t room = buffers_->limit - (may_use_all ? 0 : kept);
  return others + size > room ? others + size - room : 0;
}

}  // namespace spillway::net
