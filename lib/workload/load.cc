#include "lib/workload/load.h"

#include <algorithm>

#include "lib/api/json.h"
#include "lib/api/names.h"
#include "lib/workload/samples.h"

namespace spillway {

OpenLoop::OpenLoop(net::EventLoop& loop, Target target, const std::vector<std::string>& bodies,
                   Arrivals arrivals, int max_connections, Report report)
    : loop_(loop),
      target_(std::move(target)),
      bodies_(bodies),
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
    Send(next_.time_since_epoch(), sent_++ % bodies_.size());
    next_ = arrivals_.Next();
  }
  if (next_ == kNever && in_flight_ == 0) return loop_.Stop();
  timer_.FireAt(in_flight_ < max_connections_ ? start_ + next_.time_since_epoch() : kNever);
}

void OpenLoop::Send(Seconds due, size_t sample) {
  const Seconds lag = elapsed() - due;
  worst_lag_ = std::max(worst_lag_, lag);
  if (lag >= target_.timeout) {
    return report_({.due = due,
                    .latency = lag,
                    .sample = sample,
                    .response = Fail("timed out before it could be sent; see --max-connections")});
  }
  ++in_flight_;
  client_.Send(
      {.target = target_.path, .headers = target_.headers, .body = bodies_[sample]}, target_.timeout - lag,
      [this, due, sample](Result<net::Response> response) {
        --in_flight_;
        report_({.due = due, .latency = elapsed() - due, .sample = sample, .response = std::move(response)});
        SendDue();
      });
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
  line["variant"] = response.headers.Get(kVariantHeader);
  line["tier"] = response.headers.Get(kTierHeader);
  std::string text = Dump(line);
  if (with_answer) text.insert(text.size() - 1, ",\"answer\":" + AsJsonLine(response.body));
  return text;
}

}  // namespace spillway
