#include "profiler/bench/server_bench.h"

#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/text/text_file.h"
#include "lib/workload/grpc_samples.h"

namespace spillway::profiler {
namespace {

// A server with several workers may answer from one while another is still being replaced.
constexpr int kAnswersAfterFailure = 4;
// The longest wait between looks at somebody else's server, since an endpoint charges for each.
constexpr Seconds kLongestPause = 1s;

}  // namespace

std::optional<Failure> FailureOf(const Result<net::Response>& response) {
  if (!response.ok()) {
    return Failure{.reason = response.error().code == net::kTimedOut ? "TimedOut" : "Crashed",
                   .detail = response.error().message};
  }
  if (response->status / 100 == 2) return std::nullopt;
  const std::string text = TextOf(*response);
  Failure failure{.reason = response->status < 500 ? "Refused" : "ServerError",
                  .detail = std::format("status {}, {}", response->status, Quoted(Trim(text)))};
  if (MentionsOutOfMemory(text)) failure.reason = kOutOfMemory;
  return failure;
}

void ServerBench::Abort(Error why) {
  aborted_ = std::move(why);
  loop_.Stop();
}

Result<> ServerBench::Ensure(const Setup& setup) {
  if (aborted_) return *aborted_;
  if (running_ == setup) return {};
  running_.reset();
  client_.reset();
  ForgetServer();
  if (const Result<> started = host_->Start(setup); !started.ok()) return started;
  if (const Result<> ready = AwaitReady(); !ready.ok()) return ready;
  startup_ = host_->Age();
  running_ = setup;
  return {};
}

Result<> ServerBench::AwaitReady() {
  Seconds pause = kShortestPause;
  last_refusal_.clear();
  for (const TimePoint start = loop_.Now();
       host_->Age().value_or(loop_.Now() - start) < settings_.ready_timeout;) {
    const Result<bool> ready = IsReady();
    if (!ready.ok()) return ready.error();
    if (*ready) return {};
    if (const std::optional<Failure> fault = host_->Fault(false)) return Found(*fault);
    if (const Result<> paused = Pause(pause); !paused.ok()) return paused;
    if (!host_->Age()) pause = std::min(2 * pause, kLongestPause);
  }
  std::string problem = std::format("the server was not ready within --ready-timeout, {}",
                                    FormatDuration(settings_.ready_timeout));
  if (!last_refusal_.empty()) problem += std::format(" (a request got {})", last_refusal_);
  if (!host_->Age()) return Fail("{}; restart it", problem);
  return Found({.reason = "NotReady", .detail = problem + "; it must listen on 127.0.0.1 at $PORT"});
}

Result<bool> ServerBench::IsReady() {
  const std::optional<net::Access> address = host_->Address();
  if (!address) return false;
  if (!client_) {
    Result<net::Function> client = net::Function::At(loop_, *address);
    if (!client.ok()) return client.error();
    client_ = *std::move(client);
  }
  // Wait for somebody else's server only if it has served before. Otherwise no answer means a wrong URL.
  if (!host_->Age() && !has_served_) return true;
  const Result<net::Response> response =
      Call(settings_.grpc_model
               ? net::GrpcRequest(protocols::kModelReady, protocols::BodyThatNames(*settings_.grpc_model))
               : net::Request{.method = "GET", .target = settings_.ready_path});
  const bool says_ready =
      !FailureOf(response) && (!response->is_grpc() || protocols::SaysReady(response->body));
  const bool cannot_say =
      response.ok() && (response->status == 404 || response->status == 405 || response->status == 501);
  // A server that was not restarted may say that it is ready while it still fails, as after it has run out of
  // memory. The next size would be blamed for that.
  if (!host_->Age()) return (says_ready || cannot_say) && ServesTimes(kAnswersAfterFailure);
  return says_ready || (cannot_say && ServesTimes(1));
}

bool ServerBench::ServesTimes(int times) {
  while (times > 0 && Serves()) --times;
  if (finding_) last_refusal_ = finding_->detail;
  finding_.reset();
  return times == 0;
}

Result<net::Response> ServerBench::Call(net::Request request) {
  if (aborted_) return *aborted_;
  request.headers = settings_.headers;
  const auto response = std::make_shared<Result<net::Response>>();
  Send(std::move(request), [this, response](Result<net::Response> result) {
    *response = std::move(result);
    loop_.Stop();
  });
  loop_.Run();
  if (aborted_) return *aborted_;
  return std::move(*response);
}

void ServerBench::Send(net::Request request, net::HttpClient::Done done) {
  if (settings_.grpc_model) SendByGrpc(request);
  const size_t bytes = request.body.size();
  client_->Send(std::move(request), settings_.call_timeout,
                [this, bytes, sent = loop_.Now(), done = std::move(done)](Result<net::Response> response) {
                  if (settings_.on_call && (response.ok() || response.error().code == net::kTimedOut)) {
                    settings_.on_call(loop_.Now() - sent,
                                      bytes + (response.ok() ? response->body.size() : 0));
                  }
                  done(std::move(response));
                });
}

Result<> ServerBench::Pause(Seconds time) {
  net::Timer timer(loop_, [this] { loop_.Stop(); });
  timer.FireAfter(time);
  if (!aborted_) loop_.Run();
  return aborted_ ? Result<>(*aborted_) : Result<>();
}

Error ServerBench::Found(Failure failure) {
  finding_ = failure;
  return {.message = std::move(failure.detail)};
}

}  // namespace spillway::profiler
