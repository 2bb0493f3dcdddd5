#include "lib/api/tokens.h"

#include "lib/api/fields.h"

namespace spillway {
namespace {

constexpr Range kTokens{.max = kMostTokens};
constexpr Range kLimit{.max = 1e12};

void ReadPercentiles(Fields& fields, std::string_view key, ApiSpeed::Percentiles& times) {
  fields.Expect(key);
  fields.Object(key, [&](Fields& given) {
    given.Require("p50", times.p50, kPositiveTime);
    given.Require("p99", times.p99, kPositiveTime);
    given.Check(times.p99 >= times.p50, "p99", "must be at least p50");
  });
}

Json WritePercentiles(const ApiSpeed::Percentiles& times) {
  return {{"p50", FormatDuration(times.p50)}, {"p99", FormatDuration(times.p99)}};
}

}  // namespace

TokenMix ReadTokenMix(Fields& fields) {
  TokenMix mix;
  fields.Read("input", mix.input, kTokens);
  fields.Read("output", mix.output, kTokens);
  fields.Read("cached", mix.cached, Range{.max = 1});
  fields.Read("spread", mix.spread, Range{.min = 1});
  return mix;
}

ApiTerms ReadApiTerms(Fields& fields) {
  ApiTerms terms;
  TokenPrices& prices = terms.prices;
  fields.Require("pricePerMillionInputTokens", prices.input);
  fields.Require("pricePerMillionOutputTokens", prices.output);
  prices.cached_input = prices.input;
  fields.Read("pricePerMillionCachedInputTokens", prices.cached_input);
  fields.Read("maxRequestsPerMinute", terms.requests_per_minute, kLimit);
  fields.Read("maxTokensPerMinute", terms.tokens_per_minute, kLimit);
  return terms;
}

std::optional<ApiSpeed> ReadApiSpeed(Fields& fields) {
  if (!fields.Has("firstToken") && !fields.Has("perToken")) return std::nullopt;
  ApiSpeed speed;
  ReadPercentiles(fields, "firstToken", speed.first_token);
  ReadPercentiles(fields, "perToken", speed.per_token);
  return speed;
}

Json ToJson(const TokenMix& mix) {
  return {{"input", mix.input}, {"output", mix.output}, {"cached", mix.cached}, {"spread", mix.spread}};
}

Json ToJson(const ApiTerms& terms) {
  Json json = {{"pricePerMillionInputTokens", terms.prices.input},
               {"pricePerMillionCachedInputTokens", terms.prices.cached_input},
               {"pricePerMillionOutputTokens", terms.prices.output}};
  if (terms.requests_per_minute != kUnlimited) json["maxRequestsPerMinute"] = terms.requests_per_minute;
  if (terms.tokens_per_minute != kUnlimited) json["maxTokensPerMinute"] = terms.tokens_per_minute;
  return json;
}

Json ToJson(const ApiSpeed& speed) {
  return {{"firstToken", WritePercentiles(speed.first_token)},
          {"perToken", WritePercentiles(speed.per_token)}};
}

}  // namespace spillway
