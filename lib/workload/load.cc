#include "lib/workload/load.h"

#include <algorithm>

#include "lib/api/json.h"
#include "lib/api/names.h"
#include "lib/workload/grpc_samples.h"
#include "lib/workload/samples.h"
#include "lib/workload/timed_call.h"

namespace spillway {

OpenLoop::OpenLoop(net::EventLoop& loop, Target target, Bodies bodies, Arrivals arrivals, int max_connections,
                   Report report)
    : loop_(loop),
      target_(std::move(target)),
      bodies_(std::move(bodies)),
      arrivals_(std::move(arrivals)),
      max_connections_(max_connections),
      report_(std::move(report)),
      client_(loop, target_.url),
      timer_(loop, [this] { SendDue(); }),
      start_(loop.Now()),
      next_(arrivals_.Next()) {
  timer_.FireAt(start_);
}

void OpenLoop::SendDue() {
  // Yields after a few, so that answers are still timed promptly when the client has fallen behind.
  constexpr int kSentAtOnce = 64;
  for (int i = 0; i < kSentAtOnce && in_flight_ < max_connections_ && next_.time_since_epoch() <= elapsed();
       ++i) {
    Send(next_.time_since_epoch());
    next_ = arrivals_.Next();
  }
  if (next_ == kNever && in_flight_ == 0) return loop_.Stop();
  timer_.FireAt(in_flight_ < max_connections_ ? start_ + next_.time_since_epoch() : kNever);
}

void OpenLoop::Send(Seconds due) {
  auto [sample, body] = bodies_(sent_++);
  const Seconds lag = elapsed() - due;
  worst_lag_ = std::max(worst_lag_, lag);
  if (lag >= target_.timeout) {
    return report_({.due = due,
                    .latency = lag,
                    .sample = sample,
                    .response = Fail("timed out before it could be sent; see --max-connections")});
  }
  ++in_flight_;
  const auto done = [this, due, sample](TimedAnswer answer) {
    --in_flight_;
    Exchange exchange{
        .due = due, .latency = elapsed() - due, .sample = sample, .response = std::move(answer.response)};
    if (answer.tokens) {
      exchange.timing =
          target_.objective.TimingOf(start_ + due, answer.first_token, answer.ended, answer.tokens->output);
      exchange.tokens = answer.tokens;
    }
    report_(exchange);
    SendDue();
  };
  net::Request request{.target = target_.path, .headers = target_.headers, .body = std::move(body)};
  if (target_.url.grpc) SendByGrpc(request);
  if (target_.objective.CountsTokens()) {
    const auto call = std::make_shared<TimedCall>(loop_, std::move(request), done);
    client_.Send(call->View(), target_.timeout - lag, call);
  } else {
    client_.Send(std::move(request), target_.timeout - lag,
                 [done](Result<net::Response> response) { done({.response = std::move(response)}); });
  }
}

std::string LogLine(const Exchange& exchange, bool with_answer) {
  Json line = {{"due", exchange.due.count()},
               {"latency", exchange.latency.count()},
               {"sample", exchange.sample},
               {"status", 0},
               {"variant", ""},
               {"tier", ""}};
  if (!exchange.response.ok()) {
    line["error"] = exchange.response.error().message;
    return Dump(line);
  }
  const net::Response& response = *exchange.response;
  line["status"] = response.status;
  if (const std::optional<TokenCounts>& tokens = exchange.tokens) {
    line.update({{"firstToken", exchange.timing.latency.count()},
                 {"perToken", exchange.timing.per_token.count()},
                 {"inputTokens", tokens->input},
                 {"outputTokens", tokens->output}});
  }
  line["variant"] = response.headers.Get(kVariantHeader);
  line["tier"] = response.headers.Get(kTierHeader);
  std::string text = Dump(line);
  if (with_answer) text.insert(text.size() - 1, ",\"answer\":" + AsJsonLine(TextOf(response)));
  return text;
}

}  // namespace spillway
