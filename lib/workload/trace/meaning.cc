#include "lib/workload/trace/meaning.h"

#include "lib/workload/trace/name.h"

namespace spillway {
namespace {

// A query without its label matchers and strings, which may hold any text.
std::string WithoutLabels(std::string_view query) {
  std::string bare;
  char quote = 0;
  bool in_braces = false;
  for (size_t i = 0; i < query.size(); ++i) {
    const char c = query[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'' || c == '`') {
      quote = c;
    } else if (query.substr(i).starts_with("${") && !in_braces) {
      bare += '$';  // A variable of Grafana's, whose name is kept.
      ++i;
    } else if (c == '{' || c == '}') {
      in_braces = c == '{';
    } else if (!in_braces) {
      bare += c;
    }
  }
  return bare;
}

// An increase over a known window is a rate, whatever the step. Of Grafana's variables, only one is sure to
// be the step itself.
std::optional<Meaning> MeaningOfIncrease(std::string_view query) {
  const size_t open = query.rfind('[') + 1;
  const std::string_view text = query.substr(open, query.find_first_of(":]", open) - open);
  if (text == "$__interval") return Meaning{.kind = TraceKind::kCounts};
  const Result<Seconds> window = ParsePromQlDuration(text);
  if (!window.ok() || *window <= 0s) return std::nullopt;
  return Meaning{.kind = TraceKind::kRates, .rate_period = *window};
}

}  // namespace

std::string Meaning::Text() const {
  switch (kind) {
    case TraceKind::kLog:
      return "one request a row";
    case TraceKind::kCounts:
      return "counts";
    case TraceKind::kRates:
      return "requests per " + (rate_period == 1s ? "second" : FormatDuration(rate_period));
    case TraceKind::kCounter:
      break;
  }
  return "a running total";
}

Meaning Declared(TraceKind kind, const std::optional<Meaning>& found) {
  return {.kind = kind, .rate_period = found && found->kind == kind ? found->rate_period : 1s};
}

std::optional<Meaning> MeaningOfQuery(std::string_view query) {
  const std::string bare = WithoutLabels(query);
  const auto has = [&](std::string_view part) { return bare.find(part) != std::string::npos; };
  // A product or a ratio has another unit, and a histogram's buckets and sum are no count of requests.
  if (has("*") || has("/") || has("_bucket") || has("_sum[") || has("quantile")) return std::nullopt;
  // Nor is an amount, unless by a histogram's count, or a count of some requests, or one series' part of all.
  const Name words(bare);
  if (words.Has({"failure", "failures", "failed", "errors", "avg", "min", "max"}) ||
      (words.Has({"tokens", "bytes", "seconds", "duration"}) && !words.Has({"count"})))
    return std::nullopt;
  if (has("rate(")) return Meaning{.kind = TraceKind::kRates};
  if (has("increase(")) return MeaningOfIncrease(bare);
  const std::string spaced = bare + ' ';
  for (const std::string_view ending : {"_total ", "_total)", "_count ", "_count)"}) {
    if (spaced.find(ending) != std::string::npos) return Meaning{.kind = TraceKind::kCounter};
  }
  // Recording rules are named for what they did, as in job:requests_total:rate5m.
  if (has(":rate") || has("_rate") || has("_irate") || has(":irate") ||
      words.Has({"rps", "qps", "per second"}))
    return Meaning{.kind = TraceKind::kRates, .is_guess = true};
  return std::nullopt;
}

Result<Seconds> ParsePromQlDuration(std::string_view text) {
  if (text.ends_with('d') || text.ends_with('w')) {
    const std::optional<double> number = ToNumber(text.substr(0, text.size() - 1));
    if (number && *number >= 0) return Seconds(*number * (text.ends_with('d') ? 24h : 168h));
  }
  return ParseDuration(text);
}

}  // namespace spillway
