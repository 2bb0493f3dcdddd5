#include "lib/engine/prefix_cache.h"

#include <algorithm>
#include <cassert>
#include <ranges>

namespace spillway {

// A block is never evicted before one that follows it, so what the cache has of a prompt is always its start.
PrefixCache::Hit PrefixCache::Find(const Prefix& prefix) const {
  const auto start = prefix.blocks.begin();
  const auto cached = std::partition_point(start, prefix.blocks.end(),
                                           [&](uint64_t block) { return blocks_.contains(block); });
  const auto held = std::partition_point(start, cached, [&](uint64_t block) {
    const auto found = blocks_.find(block);
    return found != blocks_.end() && found->second.holders > 0;
  });
  return {.cached = prefix.block_tokens * static_cast<double>(cached - start),
          .held = prefix.block_tokens * static_cast<double>(held - start)};
}

void PrefixCache::Hold(const Prefix& prefix) {
  for (const uint64_t id : prefix.blocks) {
    const auto [entry, is_new] = blocks_.try_emplace(id, Block{.tokens = prefix.block_tokens});
    Block& block = entry->second;
    if (block.holders++ > 0) continue;
    held_ += block.tokens;
    if (is_new) continue;
    idle_.erase(block.place);
    idle_tokens_ -= block.tokens;
  }
}

void PrefixCache::Release(const Prefix& prefix) {
  for (const uint64_t id : prefix.blocks | std::views::reverse) {
    Block& block = blocks_.at(id);
    assert(block.holders > 0);
    if (--block.holders > 0) continue;
    held_ -= block.tokens;
    idle_tokens_ += block.tokens;
    block.place = idle_.insert(idle_.end(), id);
  }
}

void PrefixCache::Trim(double tokens) {
  for (; idle_tokens_ > tokens && !idle_.empty(); idle_.pop_front())
    idle_tokens_ -= blocks_.extract(idle_.front()).mapped().tokens;
}

}  // namespace spillway
