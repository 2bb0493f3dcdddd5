#include "tests/gateway/rig.h"

#include <prometheus/metric_family.h>

#include "gateway/admission.h"

namespace spillway::gateway {

RunningGateway::RunningGateway(Routing routing, net::ServerOptions options,
                               const std::filesystem::path& api_keys, const std::string& pod)
    : pod_(pod), gateway_(loop_, pod, api_keys) {
  EXPECT_TRUE(gateway_.Listen(std::move(options)).ok());
  port_ = gateway_.port();
  gateway_.SetRouting(std::move(routing));
  thread_ = std::thread([this] { loop_.Run(); });
}

RunningGateway::~RunningGateway() {
  loop_.Stop();
  thread_.join();
}

void RunningGateway::Route(Routing routing) {
  Do([&](Gateway& gateway) { gateway.SetRouting(std::move(routing)); });
}

void RunningGateway::Drain() {
  Do([this](Gateway& gateway) { gateway.Drain([this] { drained_ = true; }); });
}

std::promise<void> RunningGateway::Freeze() {
  std::promise<void> thaw;
  loop_.Post([thawed = thaw.get_future().share()] { thawed.wait(); });
  return thaw;
}

Metrics::Levels RunningGateway::levels() {
  return Do([](const Gateway& gateway) { return gateway.levels(); });
}

double RunningGateway::Count(std::string_view name, std::string_view label_value) const {
  double sum = 0;
  std::vector<prometheus::MetricFamily> families;
  gateway_.metrics().AddTo(families);
  for (const prometheus::MetricFamily& family : families) {
    for (const prometheus::ClientMetric& series : family.metric) {
      const bool matches = label_value.empty() || std::ranges::any_of(series.label, [&](const auto& label) {
                             return label.value == label_value;
                           });
      if (family.name == name && matches) sum += series.counter.value;
    }
  }
  return sum;
}

Peer RunningGateway::AsPeer(std::string pass) const {
  return {.name = pod_.empty() ? std::to_string(port_) : pod_,
          .address = std::format("127.0.0.1:{}", port_),
          .pass = std::move(pass)};
}

namespace {

std::unique_ptr<protocols::Query> QueryOf(const net::Request& request, std::string_view model) {
  const protocols::BodyView body{.bytes = request.body, .is_grpc = request.carriage.is_grpc};
  return *protocols::OpenInference().Read({.target = request.target, .body = body}, model);
}

net::Request Translated(const net::Request& request, std::string_view model, bool over_grpc) {
  const protocols::Translation translation{
      .client_model = model, .server_model = model, .server_reads_binary = false, .over_grpc = over_grpc};
  const std::unique_ptr<protocols::Query> query = QueryOf(request, model);
  net::Request made{.target = query->Target(translation),
                    .headers = request.headers,
                    .body = (*query->TranslateRequest(translation))->bytes,
                    .carriage = {.is_grpc = over_grpc}};
  made.headers.Set("content-type", over_grpc ? net::kGrpcContentType : "application/json");
  return made;
}

}  // namespace

net::Request ByGrpc(const net::Request& request) { return Translated(request, "m", true); }

net::Request ByRest(const net::Request& request) {
  const std::string model(protocols::ModelInGrpc(request.target, request.body));
  return Translated(request, model, false);
}

net::Response GrpcAnswerTo(const net::Request& request, const net::Response& response) {
  if (response.status != 200) return response;
  const std::string_view model = protocols::ModelInGrpc(request.target, request.body);
  return net::GrpcAnswer(
      QueryOf(request, model)->TranslateReply(ViewOf(response), {.client_model = model})->bytes);
}

net::Response Echo(const net::Request& request) {
  if (request.target == protocols::kModelInfer) return GrpcAnswerTo(request, Echo(ByRest(request)));
  // The parser would stop at a zero byte in a binary tensor.
  const Json body =
      Json::parse(request.headers.Find(protocols::kJsonLengthHeader) ? "" : request.body, nullptr, false);
  net::Response response{.headers = {{"Content-Type", "application/json"}}};
  Json reply;
  if (body.contains("inputs")) {
    reply = {{"model_name", "the server's own"}, {"outputs", body["inputs"]}};
  } else if (body.contains("instances")) {
    reply = {{"predictions", body["instances"]}};
  } else if (body.contains("input")) {
    for (const Json& row : body["input"])
      reply["data"].push_back({{"index", reply["data"].size()}, {"embedding", row}});
  } else {
    return {.status = request.method == "GET" ? 200 : 422, .body = "{}"};
  }
  response.body = Dump(reply);
  if (response.body.find("[-") != std::string::npos || response.body.find(",-") != std::string::npos)
    response.status = 422;
  return response;
}

net::Request Tagged(const protocols::Protocol& protocol, const std::vector<int>& tags) {
  Json rows = Json::array();
  for (const int tag : tags) rows.push_back({tag, 0});
  Json body = {{"instances", rows}};
  if (&protocol == &protocols::OpenAi()) body = {{"model", "m"}, {"input", rows}};
  if (&protocol == &protocols::OpenInference()) {
    body = {
        {"inputs", {{{"name", "x"}, {"datatype", "INT32"}, {"shape", {tags.size(), 2}}, {"data", rows}}}}};
  }
  return {.target = protocol.InferencePath("m"), .body = Dump(body)};
}

std::vector<int> TagsIn(const net::Response& response) {
  std::string text = response.body;
  if (response.is_grpc() && response.status == 200)
    text = QueryOf(Row(1), "m")->TranslateReply(ViewOf(response), {})->bytes;
  const Json body = Json::parse(text, nullptr, false);
  std::vector<int> numbers;
  const std::function<void(const Json&)> collect = [&](const Json& value) {
    if (value.is_number()) numbers.push_back(value);
    if (value.is_array()) std::ranges::for_each(value, collect);
  };
  collect(At(body, "/outputs/0/data"));
  collect(At(body, "/predictions"));
  for (const Json& item : At(body, "/data")) collect(At(item, "/embedding"));
  std::erase(numbers, 0);
  return numbers;
}

ModelServer::ModelServer(net::EventLoop& loop, int port)
    : server_(*net::HttpServer::Listen(loop, {.port = port, .awaited = AwaitedFor},
                                       [this](net::Request request, net::Responder responder) {
                                         seen.push_back(request);
                                         held.push_back({.request = std::move(request),
                                                         .responder = std::move(responder)});
                                         if (!holds) Release();
                                       })) {}

void ModelServer::Release() {
  holds = false;
  for (Held& call : std::exchange(held, {})) call.responder.Send(model(call.request));
}

Routing OneGroup(std::vector<std::string> addresses, const protocols::Protocol& protocol) {
  Routing routing{.protocol = &protocol, .model_name = "m", .routes = {.slo = {.latency = 1h}}};
  routing.routes.plan.groups.push_back({{.name = "fp32",
                                         .variant = "fp32",
                                         .model_name = "m",
                                         .batch_size = 8,
                                         .batches = {{.size = 8, .p50 = 30s, .p99 = 60s}}}});
  routing.routes.replicas["fp32"] = std::move(addresses);
  return routing;
}

PlannedEndpoint& AddEndpoint(Routing& routing, const ModelServer& function) {
  PlannedEndpoint& endpoint = routing.routes.plan.endpoints.emplace_back();
  endpoint.name = endpoint.variant = "int8";
  endpoint.model_name = "small";
  endpoint.batches = {{.size = 1, .p50 = 1ms, .p99 = 2ms}};
  endpoint.url = "http://" + function.address();
  endpoint.max_instances = 4;
  endpoint.max_payload_bytes = 1000;
  endpoint.idle_lifetime = 1h;
  return endpoint;
}

RunningGateway& GatewayTest::Start(Routing routing, net::ServerOptions options,
                                   const std::filesystem::path& api_keys) {
  gateway_ = std::make_unique<RunningGateway>(std::move(routing), std::move(options), api_keys);
  client_ = std::make_unique<net::HttpClient>(loop_, net::Loopback(gateway_->port()));
  return *gateway_;
}

Pending GatewayTest::Send(net::Request request) {
  const auto outcome = std::make_shared<std::optional<Result<net::Response>>>();
  const auto keep = [outcome](Result<net::Response> response) { *outcome = std::move(response); };
  return {.outcome = outcome, .call = client_->Send(std::move(request), 60s, keep)};
}

net::Response GatewayTest::Await(const Pending& pending) {
  Until([&] { return pending.outcome->has_value(); });
  const Result<net::Response> response = pending.outcome->value_or(Fail("no answer"));
  return response.ok() ? *response : net::Response{.status = 0, .body = response.error().message};
}

std::vector<Pending> GatewayTest::Queue(const std::vector<net::Request>& requests) {
  replica_.holds = true;
  Send(blocks_by_grpc_ ? ByGrpc(Row(1)) : net::Request{.target = "/blocker"});
  Until([&] { return replica_.held.size() == 1; });
  replica_.seen.clear();
  std::vector<Pending> queued;
  for (const net::Request& request : requests) {
    queued.push_back(Send(request));
    Until([&] { return gateway_->levels().waiting == queued.size(); });
  }
  return queued;
}

std::vector<net::Response> GatewayTest::Together(const std::vector<net::Request>& requests) {
  const std::vector<Pending> queued = Queue(requests);
  replica_.Release();
  std::vector<net::Response> answers;
  answers.reserve(queued.size());
  for (const Pending& pending : queued) answers.push_back(Await(pending));
  return answers;
}

}  // namespace spillway::gateway
