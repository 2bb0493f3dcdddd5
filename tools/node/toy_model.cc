// An Open Inference server that is light enough for an emulated node, and has the habits that matter there.
// It listens while its model loads, and cuts its calls on SIGTERM.
//
// An inference is answered with its own inputs. POST /count streams a number each second, up to the one in
// its body. POST /exhaust takes memory until the server is killed.

#include <csignal>
#include <list>

#include "lib/api/names.h"
#include "lib/net/http_server.h"
#include "lib/text/encodings.h"
#include "tools/program.h"

namespace spillway {
namespace {

constexpr Seconds kLoading = 4s;
constexpr Seconds kInference = 20ms;

class ToyModel {
 public:
  explicit ToyModel(net::EventLoop& loop) : loop_(loop), loaded_(loop.Now() + kLoading) {}

  void Serve(net::Request request, net::Responder responder) {
    if (loop_.Now() < loaded_) return responder.Send({.status = 400, .body = R"({"error":"loading"})"});
    if (request.method == "GET") return responder.Send(Answer("{}"));
    for (std::list<std::string> hoard; request.target == "/exhaust";)
      hoard.emplace_back(size_t{8} << 20, 'x');

    const auto call = calls_.emplace(calls_.end());
    call->responder = std::move(responder);
    request.target == "/count" ? Count(call, std::stoi(request.body)) : Infer(call, std::move(request.body));
  }

 private:
  struct Call {
    net::Responder responder;
    std::optional<net::Timer> timer;
    int counted = 0;
  };

  static net::Response Answer(std::string body) {
    return {.headers = {{"Content-Type", "application/json"}}, .body = std::move(body)};
  }

  void Infer(std::list<Call>::iterator call, std::string body) {
    constexpr std::string_view kInputs = R"("inputs")";
    if (const size_t at = body.find(kInputs); at != std::string::npos)
      body.replace(at, kInputs.size(), R"("outputs")");
    call->timer.emplace(loop_, [this, call, body] {
      call->responder.Send(Answer(body));
      calls_.erase(call);
    });
    call->timer->FireAfter(kInference);
  }

  void Count(std::list<Call>::iterator call, int last) {
    call->responder.StartStream(
        200, {{"Content-Type", "text/event-stream"}, {"Served-By", EnvironmentVariable("HOSTNAME")}});
    call->timer.emplace(loop_, [this, call, last] {
      call->responder.SendPiece(std::format("data: {}\n\n", ++call->counted), [] {});
      if (call->counted < last) return call->timer->FireAfter(1s);
      call->responder.EndStream();
      calls_.erase(call);
    });
    call->timer->FireAfter(0s);
  }

  net::EventLoop& loop_;
  TimePoint loaded_;
  std::list<Call> calls_;
};

}  // namespace

Result<> RunProgram(const std::vector<std::string>& /*args*/) {
  static_cast<void>(std::signal(SIGTERM, [](int) { _exit(0); }));
  net::EventLoop loop;
  ToyModel model(loop);
  const auto server = net::HttpServer::Listen(loop, {.addresses = {"::"}, .port = kGatewayPort},
                                              std::bind_front(&ToyModel::Serve, &model));
  if (!server.ok()) return server.error();
  loop.Run();
  return {};
}

}  // namespace spillway
