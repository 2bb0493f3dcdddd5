#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>
#include <vector>

namespace spillway {

// The start of a prompt, in whole blocks. Two prompts have a block in common only if they are equal up to its
// end.
struct Prefix {
  std::vector<uint64_t> blocks;
  double block_tokens = 0;

  [[nodiscard]] double tokens() const { return block_tokens * static_cast<double>(blocks.size()); }
};

// The blocks of prompts that an engine has in its cache. Those of running requests are held, once for all
// that share them. The others stay until their room is needed, and the least recently used go first.
class PrefixCache {
 public:
  // The tokens at the start of a prompt that are in the cache.
  struct Hit {
    double cached = 0;  // They need no prefill.
    double held = 0;    // The part of those that needs no more room either.
  };

  [[nodiscard]] Hit Find(const Prefix& prefix) const;
  // Each Hold must be followed by one Release of the same prefix.
  void Hold(const Prefix& prefix);
  void Release(const Prefix& prefix);
  // Evicts blocks that are not held, until they take at most `tokens`.
  void Trim(double tokens);

  [[nodiscard]] double held() const { return held_; }

 private:
  struct Block {
    double tokens = 0;
    int holders = 0;
    std::list<uint64_t>::iterator place;  // In `idle_`, if there is no holder.
  };

  std::unordered_map<uint64_t, Block> blocks_;
  std::list<uint64_t> idle_;  // The next to be evicted first.
  double held_ = 0;
  double idle_tokens_ = 0;
};

}  // namespace spillway
