#pragma once

#include <memory>
#include <string>

#include "lib/api/tokens.h"
#include "lib/engine/prefix_cache.h"

namespace spillway {

// What a request asks of a language model. The length of its answer is not known until that has ended.
struct Work {
  int input = 1;                   // An estimate of the prompt's tokens.
  int output_limit = kMostTokens;  // For each choice.
  int choices = 1;                 // The answers that are written side by side.
  bool streams = false;            // Whether the first token can be seen to come.
  // Whether the server keeps the answer, for later requests that must then go to the same back end.
  bool stores = false;
  std::shared_ptr<const Prefix> prefix;  // Null for a prompt that is shorter than a block.
  std::string adapter;                   // Empty for the model itself.
  // The address of the replica, or the name of the endpoint, that has the stored answer which this follows.
  std::string home;
};

// What a call turned out to take.
struct Usage {
  double answer_bytes = 0;
  TokenCounts tokens;
  bool is_counted = false;    // Whether the server counted `tokens`. If not, they are the gateway's estimate.
  bool knows_cached = false;  // Whether the server said how many it had cached.
  Seconds retry_after{};      // How long a back end that throttled the call asked to be left alone.
};

}  // namespace spillway
