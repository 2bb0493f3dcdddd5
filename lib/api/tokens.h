#pragma once

#include <optional>

#include "lib/api/json.h"
#include "lib/api/units.h"

// How a language model's requests are counted, and how a hosted API sells them.
namespace spillway {

class Fields;

// No model has a longer context. Larger counts in files and answers are mistakes.
inline constexpr int kMostTokens = 20'000'000;

// What one request took.
struct TokenCounts {
  int input = 0;
  int cached = 0;  // The part of `input` that a prefix cache held.
  int output = 0;

  bool operator==(const TokenCounts&) const = default;
};

// The size of a service's requests. The defaults, for a service that has answered none, are those of a chat.
struct TokenMix {
  double input = 1000;  // Means, in tokens.
  double output = 250;
  double cached = 0;  // The share of input tokens that a prefix cache holds.
  double spread = 2;  // The mean square of the inputs over the square of their mean. 1 if all are alike.

  [[nodiscard]] double total() const { return input + output; }
  bool operator==(const TokenMix&) const = default;
};

// Dollars for a million tokens.
struct TokenPrices {
  double input = 0;
  double cached_input = 0;
  double output = 0;

  // `cached` is a part of `input_tokens`.
  [[nodiscard]] double Of(double input_tokens, double cached, double output_tokens) const {
    return ((input * (input_tokens - cached)) + (cached_input * cached) + (output * output_tokens)) / 1e6;
  }
  [[nodiscard]] double Of(const TokenCounts& tokens) const {
    return Of(tokens.input, tokens.cached, tokens.output);
  }
  bool operator==(const TokenPrices&) const = default;
};

// A hosted API's prices and limits.
struct ApiTerms {
  TokenPrices prices;
  double requests_per_minute = kUnlimited;
  double tokens_per_minute = kUnlimited;  // Input and output together.

  bool operator==(const ApiTerms&) const = default;
};

// How fast a hosted API answers, whatever our load on it.
struct ApiSpeed {
  struct Percentiles {
    Seconds p50{};
    Seconds p99{};

    bool operator==(const Percentiles&) const = default;
  };

  Percentiles first_token;
  Percentiles per_token;

  bool operator==(const ApiSpeed&) const = default;
};

// Each Read takes the fields of one object, under the names that crds/ gives them. ToJson gives those fields.
TokenMix ReadTokenMix(Fields& fields);
ApiTerms ReadApiTerms(Fields& fields);
// Returns nothing if the object has none of the fields.
std::optional<ApiSpeed> ReadApiSpeed(Fields& fields);
Json ToJson(const TokenMix& mix);
Json ToJson(const ApiTerms& terms);
Json ToJson(const ApiSpeed& speed);

}  // namespace spillway
