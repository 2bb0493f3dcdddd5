#pragma once

#include <random>
#include <string>

#include "lib/engine/scheduler.h"

namespace spillway {

// Writes chat requests of a given size, out of words that are one token each in most models. Two share their
// start only as far as their jobs' prefixes do, so nothing else hits a server's cache.
class MadeUpPrompts {
 public:
  // A hosted API may refuse the field that keeps a model from stopping early, so that is left out unless
  // `forces_length`.
  MadeUpPrompts(std::string model, bool forces_length, uint64_t seed)
      : model_(std::move(model)), forces_length_(forces_length), random_(seed) {}

  // The body of a streamed request that asks for its usage.
  std::string BodyOf(const Job& job);

 private:
  std::string model_;
  bool forces_length_;
  std::mt19937_64 random_;
};

}  // namespace spillway
