// What wrk is to HTTP/1.1: keeps a number of ModelInfer calls in flight, and prints a line of JSON at the
// end.
//
//   grpc_load URL SAMPLE_FILE CONNECTIONS CALLS SECONDS
//
// The sample is a request for the model "m" as JSON. The calls are divided among the connections.

#include <deque>
#include <fstream>
#include <iostream>

#include "lib/api/histogram.h"
#include "lib/net/grpc.h"
#include "lib/net/http_client.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/workload/grpc_samples.h"
#include "tools/program.h"

namespace spillway {
namespace {

struct Tally {
  net::EventLoop loop;
  net::Request request;
  Histogram latencies;
  int errors = 0;
};

class Caller final : public net::Receiver, public std::enable_shared_from_this<Caller> {
 public:
  Caller(Tally& tally, net::HttpClient& client) : tally_(tally), client_(client) {}

  void Call() {
    sent_ = tally_.loop.Now();
    client_.Send(net::ViewOf(tally_.request), 30s, shared_from_this());
  }

 private:
  void OnDone(Result<net::Response> response) override {
    tally_.errors += response.ok() && response->status == 200 ? 0 : 1;
    tally_.latencies.Add(tally_.loop.Now() - sent_);
    Call();
  }

  Tally& tally_;
  net::HttpClient& client_;
  TimePoint sent_;
};

}  // namespace

Result<> RunProgram(const std::vector<std::string>& args) {
  if (args.size() != 5) return Fail("usage: grpc_load URL SAMPLE_FILE CONNECTIONS CALLS SECONDS");
  const Result<Url> url = ParseUrl(args[0]);
  if (!url.ok()) return url.error();
  std::ifstream file(args[1]);
  const Result<std::string> body =
      AsGrpcSample(std::string(std::istreambuf_iterator(file), {}), "/v2/models/m/infer", "m");
  if (!body.ok()) return body.error();

  Tally tally{.request = net::GrpcRequest(protocols::kModelInfer, *body)};
  std::deque<net::HttpClient> clients;
  while (std::ssize(clients) < std::stoi(args[2])) clients.emplace_back(tally.loop, *url);
  for (int call = 0; call < std::stoi(args[3]); ++call)
    std::make_shared<Caller>(tally, clients[call % clients.size()])->Call();
  net::Timer end(tally.loop, [&] { tally.loop.Stop(); });
  end.FireAfter(Seconds(std::stod(args[4])));
  tally.loop.Run();
  std::cout << Json{{"requests", tally.latencies.count()},
                    {"errors", tally.errors},
                    {"p99", tally.latencies.Percentile(99).count()}}
            << '\n';
  return {};
}

}  // namespace spillway
