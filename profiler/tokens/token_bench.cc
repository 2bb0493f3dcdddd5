#include "profiler/tokens/token_bench.h"

#include "lib/protocols/server_limits.h"
#include "lib/workload/timed_call.h"

namespace spillway::profiler {
namespace {

// A series of probes, each four times the last, ends at one that has taken this long.
constexpr Seconds kLongProbe = 12s;
// Long contexts are probed with prompts that one request reads within this time.
constexpr Seconds kLongPrompt = 1s;
constexpr int kShortInput = 16;
constexpr int kLongestInput = 16'384;
constexpr int kOutputAlone = 24;
// Answers in a crowd are long enough that the last has begun before the first ends, if there are slots for
// all.
constexpr int kOutputInCrowd = 64;
// A chat template adds about this many tokens, and probes fill at most this part of the cache.
constexpr int kTemplateTokens = 40;
constexpr double kCacheProbed = 0.8;

// The load on which a fit is judged: random sizes at random times, at this part of the most that the engine
// can take.
constexpr double kCheckLoad = 0.6;
constexpr Seconds kCheckTime = 15s;
constexpr int kFewestChecked = 16;
// Its answers are as long as a chat's, unless one would then take more than kLongestAnswer alone.
constexpr int kChatOutput = 400;
constexpr Seconds kLongestAnswer = 2s;
// This many of its longest requests fit in the cache at once. Some servers fail every request once that is
// full.
constexpr int kCheckedAtOnce = 32;

// A hosted API is timed on requests of this size, one every kApiGap unless its limits allow fewer.
constexpr TimedRequest kApiRequest{.input = 500, .output = 100};
constexpr Seconds kApiGap = 500ms;

Seconds LengthOf(const TokenRun& run) {
  Seconds end{};
  for (const TimedRequest& request : run.requests) end = std::max(end, request.sent + request.last_token);
  return end;
}

// The requests of a crowd that had begun before any ended.
int RanTogether(const TokenRun& crowd) {
  Seconds first_end{kUnlimited};
  for (const TimedRequest& request : crowd.requests)
    first_end = std::min(first_end, request.sent + request.last_token);
  return static_cast<int>(std::ranges::count_if(crowd.requests, [&](const TimedRequest& request) {
    return request.sent + request.first_token <= first_end;
  }));
}

// The requests of a crowd are alike, and the server took them in some order of its own.
void PutInServersOrder(TokenRun& crowd) {
  std::vector<TimedRequest> served = crowd.requests;
  std::ranges::sort(served, {},
                    [](const TimedRequest& request) { return request.sent + request.first_token; });
  for (size_t i = 0; i < served.size(); ++i) {
    const Seconds earlier = served[i].sent - crowd.requests[i].sent;
    served[i].sent -= earlier;
    served[i].first_token += earlier;
    served[i].last_token += earlier;
  }
  crowd.requests = std::move(served);
}

std::vector<TimedRequest> CheckLoadFor(const FittedEngine& fitted, int longest) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): setups are to be judged on the same load.
  std::mt19937_64 random(1);
  const int output = static_cast<int>(std::clamp<double>(
      kLongestAnswer / fitted.engine.TimeOf({.decoding = 1}), kOutputInCrowd, kChatOutput));
  const int room =
      (fitted.engine.cache_tokens / std::min(fitted.slots, kCheckedAtOnce)) - kTemplateTokens - output;
  const int input = std::clamp(room, kShortInput, longest);
  const auto draw = [&] {
    return TimedRequest{.input = std::uniform_int_distribution(kShortInput, input)(random),
                        .output = std::uniform_int_distribution(kOutputAlone, output)(random)};
  };
  TokenRun flat_out{.requests = std::vector<TimedRequest>(200), .clients = fitted.slots};
  std::ranges::generate(flat_out.requests, draw);
  const double rate = kCheckLoad * 200 / LengthOf({.requests = Replay(fitted, flat_out)}).count();

  std::vector<TimedRequest> load;
  for (Seconds time{}; time < kCheckTime || std::ssize(load) < kFewestChecked;
       time += Seconds(std::exponential_distribution(rate)(random)))
    load.emplace_back(draw()).sent = time;
  return load;
}

ApiSpeed::Percentiles PercentilesOf(std::vector<Seconds> times) {
  for (Seconds& time : times) time = std::max<Seconds>(time, 1us);
  const Reading reading = Summarise(std::move(times));
  return {.p50 = reading.p50, .p99 = reading.tail.value().p99};
}

}  // namespace

TokenBench::TokenBench(net::EventLoop& loop, std::unique_ptr<Host> host, BenchSettings settings,
                       TokenBenchSettings tokens)
    : ServerBench(loop, std::move(host), std::move(settings)),
      tokens_(std::move(tokens)),
      prompts_(tokens_.model, /*forces_length=*/!tokens_.api, std::random_device()()) {}

Attempt<TokenFindings> TokenBench::Measure(const Setup& setup) {
  return Persist([&]() -> Result<TokenFindings> {
    tokens_.on_progress(0, "starting");
    if (const Result<> ready = Ensure(setup); !ready.ok()) return ready.error();
    return tokens_.api ? MeasureApi(setup) : MeasureEngine(setup);
  });
}

bool TokenBench::Serves() { return Play({{.input = kShortInput}}).ok(); }

Result<TokenFindings> TokenBench::MeasureApi(const Setup& setup) {
  // Half of the limits is left for whoever else uses the account.
  const ApiTerms& limits = *tokens_.api;
  const double per_minute = std::min(limits.requests_per_minute,
                                     limits.tokens_per_minute / (kApiRequest.input + kApiRequest.output));
  const Seconds gap = std::max<Seconds>(kApiGap, Seconds(2min) / per_minute);
  std::vector<TimedRequest> requests(kCallsForP99, kApiRequest);
  for (size_t i = 0; i < requests.size(); ++i) requests[i].sent = i * gap;
  tokens_.on_progress(0, "timing the API");
  const Result<TokenRun> run = Play(requests);
  if (!run.ok()) return run.error();

  std::vector<Seconds> first_tokens;
  std::vector<Seconds> later_tokens;
  for (const TimedRequest& request : run->requests) {
    first_tokens.push_back(request.first_token);
    later_tokens.push_back(request.per_token());
  }
  const ApiSpeed speed{.first_token = PercentilesOf(first_tokens), .per_token = PercentilesOf(later_tokens)};
  return TokenFindings{.shape = {.endpoint = setup.endpoint, .api_speed = speed}};
}

Result<TokenFindings> TokenBench::MeasureEngine(const Setup& setup) {
  // A server's first answers are slow.
  const Result<TokenRun> warm_up =
      Play({{.input = kShortInput, .output = kOutputAlone}, {.input = kShortInput, .output = kOutputAlone}});
  if (!warm_up.ok()) return warm_up.error();
  Result<KnownLimits> limits = AskLimits(setup);
  if (!limits.ok()) return limits.error();

  std::vector<TokenRun> runs;
  tokens_.on_progress(0.05, "prompts alone");
  const Result<int> longest = ProbeAlone(*limits, runs);
  if (!longest.ok()) return longest.error();
  for (const int input : {kShortInput, *longest}) {
    tokens_.on_progress(input == kShortInput ? 0.25 : 0.45,
                        input == kShortInput ? "short prompts together" : "long prompts together");
    if (const Result<> probed = ProbeCrowds(input, *limits, runs); !probed.ok()) return probed.error();
  }

  tokens_.on_progress(0.7, "checking the fit");
  const FittedEngine fitted = FitEngine(runs, *limits);
  const Result<TokenRun> check = Play(CheckLoadFor(fitted, *longest));
  if (!check.ok()) return check.error();
  return TokenFindings{.shape = {.resources = setup.resources,
                                 .concurrency = fitted.slots,
                                 .startup = startup_.value_or(0s),
                                 .parameters = setup.parameters,
                                 .engine = fitted.engine},
                       .error = ErrorOf(fitted, *check)};
}

Result<KnownLimits> TokenBench::AskLimits(const Setup& setup) {
  ServerLimits told;
  for (const std::string_view path : protocols::kLimitPaths) {
    const Result<net::Response> answer = Call({.method = "GET", .target = std::string(path)});
    if (told == ServerLimits() && answer.ok() && answer->status == 200)
      told = protocols::ReadServerLimits(answer->body, /*takes_a_guess=*/true);
  }
  if (!tokens_.cache_tokens && !told.cache_tokens) {
    return Fail(
        "the server does not say how many tokens its cache holds; start SGLang with --enable-metrics, or "
        "give "
        "--cache-tokens to spillway profile");
  }
  return KnownLimits{.cache_tokens = tokens_.cache_tokens ? *tokens_.cache_tokens : *told.cache_tokens,
                     .slots = std::min(setup.concurrency, told.slots.value_or(setup.concurrency)),
                     .max_tokens = tokens_.max_tokens};
}

// Returns the length of a prompt that is long for this server, and that it takes.
Result<int> TokenBench::ProbeAlone(const KnownLimits& limits, std::vector<TokenRun>& runs) {
  int longest = kShortInput;
  for (int input = kShortInput; input <= std::min<double>(kLongestInput, kCacheProbed * limits.cache_tokens);
       input *= 4) {
    const Result<TokenRun> run = Play({{.input = input, .output = kOutputAlone}});
    // A prompt that is longer than the model's context is refused.
    if (!run.ok() && input > kShortInput && finding_ && finding_->reason == "Refused") {
      finding_.reset();
      break;
    }
    if (!run.ok()) return run.error();
    runs.push_back(*run);
    if (run->requests[0].first_token <= kLongPrompt && 4 * input <= limits.cache_tokens) longest = input;
    if (LengthOf(*run) > kLongProbe) break;
  }
  return std::max(longest, runs.size() > 1 ? 4 * kShortInput : kShortInput);
}

// Lowers the slots in `limits` if the server turns out to run fewer.
Result<> TokenBench::ProbeCrowds(int input, KnownLimits& limits, std::vector<TokenRun>& runs) {
  const auto fit =
      static_cast<int>(kCacheProbed * limits.cache_tokens / (input + kTemplateTokens + kOutputInCrowd));
  const int most = std::min(limits.slots, fit);
  for (int size = std::min(2, most), last = 1; size > last;
       last = std::exchange(size, std::min(4 * size, most))) {
    Result<TokenRun> crowd =
        Play(std::vector<TimedRequest>(size, {.input = input, .output = kOutputInCrowd}));
    if (!crowd.ok()) return crowd.error();
    PutInServersOrder(runs.emplace_back(*std::move(crowd)));
    if (const int together = RanTogether(runs.back()); together < size && input == kShortInput) {
      limits.slots = together;
      break;
    }
    if (LengthOf(runs.back()) > kLongProbe) break;
  }
  return {};
}

Result<TokenRun> TokenBench::Play(const std::vector<TimedRequest>& requests) {
  if (aborted_) return *aborted_;
  // Calls can end after an abort has ended this method, so they share what they write to.
  struct Progress {
    TokenRun run;
    size_t sent = 0;
    size_t ended = 0;
    std::optional<Failure> failure;
  };
  const auto progress = std::make_shared<Progress>(Progress{.run = {.requests = requests}});
  const size_t count = requests.size();
  const TimePoint start = loop_.Now();
  const auto note = [this, progress, start, count](size_t index, const TimedAnswer& answer) {
    std::optional<Failure> failure = FailureOf(answer.response);
    if (!failure && (answer.first_token == kNever || !answer.tokens || answer.tokens->input == 0))
      failure = {.reason = "NoUsage", .detail = "its answer was not a stream of tokens with their usage"};
    if (!progress->failure) progress->failure = failure;
    if (!failure) {
      TimedRequest& request = progress->run.requests[index];
      request = {.sent = request.sent,
                 .input = std::max(1, answer.tokens->input - answer.tokens->cached),
                 .output = std::max(1, answer.tokens->output),
                 .first_token = answer.first_token - start - request.sent,
                 .last_token = answer.ended - start - request.sent};
      tokens_.on_answer(*answer.tokens);
    }
    if (++progress->ended == (progress->failure ? progress->sent : count) && !aborted_) loop_.Stop();
  };

  net::Timer next(loop_, [&] {
    for (;
         progress->sent < count && !progress->failure && start + requests[progress->sent].sent <= loop_.Now();
         ++progress->sent) {
      TimedRequest& request = progress->run.requests[progress->sent];
      const auto call = std::make_shared<TimedCall>(
          loop_,
          net::Request{.target = tokens_.path,
                       .headers = settings_.headers,
                       .body = prompts_.BodyOf({.input = request.input, .output = request.output})},
          std::bind_front(note, progress->sent));
      request.sent = loop_.Now() - start;
      client_->Send(call->View(), settings_.call_timeout, call);
    }
    if (progress->sent < count && !progress->failure) next.FireAt(start + requests[progress->sent].sent);
  });
  next.FireAt(start);
  loop_.Run();
  if (aborted_) return *aborted_;
  if (progress->failure) return Found(*progress->failure);
  has_served_ = true;
  return progress->run;
}

}  // namespace spillway::profiler
