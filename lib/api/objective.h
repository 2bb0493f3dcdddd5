#pragma once

#include <algorithm>

#include "lib/api/tokens.h"
#include "lib/api/units.h"

namespace spillway {

// How quickly a request was answered.
struct Timing {
  Seconds latency{};    // Until its answer or, from a language model, its first token.
  Seconds per_token{};  // The mean time of each later token. Zero if none was timed.
};

// What a service promises: `percentile` percent of the requests in any `window` are answered within
// `latency`. For a language model that is the time to the first token, and later tokens take `per_token` on
// average.
struct Objective {
  // The part of each time that plans and forecasts may use. The rest allows for the network hops around the
  // gateway, and for timers that fire late.
  static constexpr double kUsable = 0.95;

  Seconds latency{};
  double percentile = 99;
  Seconds window = 1h;
  Seconds per_token{};  // Zero unless the service is a language model.

  [[nodiscard]] bool CountsTokens() const { return per_token > 0s; }
  // The share of requests that may be late.
  [[nodiscard]] double MissBudget() const { return 1 - (percentile / 100); }
  [[nodiscard]] Seconds Usable() const { return kUsable * latency; }
  [[nodiscard]] Seconds UsablePerToken() const { return kUsable * per_token; }

  // Such as "300ms", or "2s and 100ms a token".
  [[nodiscard]] std::string Text() const {
    return FormatDuration(latency) + (CountsTokens() ? " and " + FormatDuration(per_token) + " a token" : "");
  }

  // Times an answer of `tokens`. `first_token` is kNever if the answer came whole. Its later tokens are then
  // taken to have used all the time that they may, and the first token the rest.
  [[nodiscard]] Timing TimingOf(TimePoint arrived, TimePoint first_token, TimePoint finished,
                                int tokens) const {
    const int later = std::max(0, tokens - 1);
    if (first_token == kNever)
      return {.latency = std::max<Seconds>(finished - arrived - (later * per_token), 0s)};
    return {.latency = first_token - arrived,
            .per_token = later == 0 ? 0s : (finished - first_token) / later};
  }
  [[nodiscard]] bool IsKeptBy(const Timing& timing) const {
    return timing.latency <= latency && timing.per_token <= per_token;
  }

  // What a hosted API with no profile is taken to do: well in time, so that it gets calls that correct this.
  [[nodiscard]] ApiSpeed UnprofiledApi() const {
    return {.first_token = {.p50 = latency / 4, .p99 = latency / 2},
            .per_token = {.p50 = per_token / 4, .p99 = per_token / 2}};
  }

  bool operator==(const Objective&) const = default;
};

}  // namespace spillway
