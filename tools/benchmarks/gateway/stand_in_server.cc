// A model server that costs next to nothing, so that a benchmark sees the proxy in front of it.
//
//   stand_in_server ADDRESS SECONDS_PER_CALL SECONDS_PER_ROW
//
// A POST or a ModelInfer gets ten numbers for each row, after that long. A GET gets the calls so far and
// their seconds.

#include <charconv>
#include <list>

#include "lib/api/names.h"
#include "lib/net/grpc.h"
#include "lib/net/http_server.h"
#include "lib/protocols/grpc/tensors.h"
#include "tools/program.h"

namespace spillway {
namespace {

int RowsIn(std::string_view body) {
  constexpr std::string_view kShape = R"("shape":[)";
  int rows = 1;
  if (const size_t at = body.find(kShape); at != std::string_view::npos) {
    std::from_chars(body.begin() + at + kShape.size(), body.end(), rows);
  }
  return rows;
}

int RowsInGrpc(std::string_view body) {
  const Result<protocols::TensorMessage> message = protocols::ReadGrpcTensors(body, /*is_reply=*/false);
  return message.ok() && message->regular ? static_cast<int>(message->tensors[0].rows.value_or(1)) : 1;
}

net::Response GrpcScores(int rows) {
  const protocols::Tensor tensor{.name = R"("y")", .datatype = R"("FP32")", .row_shape = ",10"};
  const std::string bytes(sizeof(float) * 10 * rows, '=');
  const protocols::Elements elements =
      protocols::Elements::Binary(protocols::FindDatatype(tensor.datatype), bytes);
  protocols::GrpcWriter writer({.is_reply = true, .model = "m"}, 2 * bytes.size());
  std::ignore = writer.Add(tensor, rows, {&elements, 1}, /*binary=*/true);
  return net::GrpcAnswer(std::move(writer).Finish().bytes);
}

net::Response Scores(int rows) {
  std::string json = std::format(
      R"({{"model_name":"m","outputs":[{{"name":"y","datatype":"FP32","shape":[{},10],"data":[)", rows);
  for (int row = 0; row < rows; ++row)
    json += "0.0131,0.2208,0.0047,0.0912,0.3354,0.0079,0.1126,0.0418,0.1593,0.0132,";
  json.back() = ']';
  return {.headers = {{"Content-Type", "application/json"}}, .body = json + "}]}"};
}

class StandIn {
 public:
  StandIn(net::EventLoop& loop, Seconds per_call, Seconds per_row)
      : loop_(loop), per_call_(per_call), per_row_(per_row) {}

  void Serve(const net::Request& request, net::Responder responder) {
    if (request.method == "GET") {
      return responder.Send({.body = std::format(R"({{"calls":{},"seconds":{}}})", calls_, busy_.count())});
    }
    const int rows = request.carriage.is_grpc ? RowsInGrpc(request.body) : RowsIn(request.body);
    const auto scores = request.carriage.is_grpc ? GrpcScores : Scores;
    const Seconds delay = per_call_ + (rows * per_row_);
    ++calls_;
    busy_ += delay;
    if (delay == 0s) return responder.Send(scores(rows));

    const auto held = held_.emplace(held_.end());
    held->responder = std::move(responder);
    held->timer.emplace(loop_, [this, held, rows, scores] {
      held->responder.Send(scores(rows));
      held_.erase(held);
    });
    held->timer->FireAfter(delay);
  }

 private:
  struct Held {
    net::Responder responder;
    std::optional<net::Timer> timer;
  };

  net::EventLoop& loop_;
  Seconds per_call_;
  Seconds per_row_;
  std::list<Held> held_;
  int64_t calls_ = 0;
  Seconds busy_{};
};

}  // namespace

Result<> RunProgram(const std::vector<std::string>& args) {
  if (args.size() != 3) return Fail("usage: stand_in_server ADDRESS SECONDS_PER_CALL SECONDS_PER_ROW");
  net::EventLoop loop;
  StandIn model(loop, Seconds(std::stod(args[1])), Seconds(std::stod(args[2])));
  const auto server =
      net::HttpServer::Listen(loop,
                              {.addresses = {args[0]},
                               .port = kGatewayPort,
                               .max_buffered_bytes = size_t{1} << 30,
                               .awaited = [](std::string_view) { return net::Awaited::kEnd; }},
                              std::bind_front(&StandIn::Serve, &model));
  if (!server.ok()) return server.error();
  loop.Run();
  return {};
}

}  // namespace spillway
