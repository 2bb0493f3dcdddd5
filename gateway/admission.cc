#include "gateway/admission.h"

#include <array>
#include <bit>

#include "gateway/header_rules.h"
#include "lib/api/names.h"
#include "lib/net/compression.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"
#include "lib/protocols/prompt.h"
#include "lib/text/grpc_framing.h"

namespace spillway::gateway {
namespace {

using net::EqualsIgnoringCase;

// The headers that the gateway acts on in place of the back end.
struct Directions {
  std::string priority;
  std::optional<std::string> revision;
  std::string content_encoding;
  std::optional<std::string> json_length;
  bool accepts_gzip = false;
};

// Plain HTTP is never read, so its encodings stay between the client and the back end.
Directions TakeDirections(net::Headers& headers, bool reads_bodies) {
  Directions directions;
  headers.RemoveIf([&](const net::Headers::Field& field) {
    if (EqualsIgnoringCase(field.name, kPriorityHeader)) directions.priority = field.value;
    if (EqualsIgnoringCase(field.name, kRevisionHeader)) directions.revision = field.value;
    if (IsOurs(field.name)) return true;
    if (!reads_bodies) return false;
    if (EqualsIgnoringCase(field.name, "Content-Encoding")) {
      directions.content_encoding += field.value;
    } else if (EqualsIgnoringCase(field.name, protocols::kJsonLengthHeader)) {
      directions.json_length = field.value;
    } else if (EqualsIgnoringCase(field.name, "Accept-Encoding")) {
      directions.accepts_gzip = field.value.starts_with("gzip") && !field.value.starts_with("gzip;");
    } else {
      return false;
    }
    return true;
  });
  return directions;
}

Result<> Decompress(Exchange& exchange, std::string_view encoding, const GatewaySettings& settings) {
  if (encoding.empty() || EqualsIgnoringCase(encoding, "identity")) return {};
  if (!EqualsIgnoringCase(encoding, "gzip") && !EqualsIgnoringCase(encoding, "deflate")) {
    return Error{.message = "Content-Encoding must be gzip or deflate", .code = 415};
  }
  Result<std::string> body =
      net::Inflate(exchange.request.body, static_cast<size_t>(settings.max_body_bytes));
  if (!body.ok()) return body.error();
  if (Result<> reserved = exchange.responder.Reserve(body->size()); !reserved.ok()) return reserved;
  exchange.request.body = *std::move(body);
  return {};
}

// A message that the gateway may have to read is sent on uncompressed. No answer is asked for compressed,
// since the gateway may have to read that.
Result<> DecompressGrpc(Exchange& exchange, const GatewaySettings& settings) {
  net::Request& request = exchange.request;
  request.headers.Remove("grpc-accept-encoding");
  if (protocols::MethodAt(request.target).sends != protocols::Sends::kOneMessage) return {};
  const std::string encoding(request.headers.Get("grpc-encoding"));
  request.headers.Remove("grpc-encoding");
  if (!OnlyMessage(request.body)) return Error{.message = "this method takes one whole message", .code = 400};
  if (!StartsCompressed(request.body)) return {};
  if (encoding != "gzip" && encoding != "deflate")
    return Error{.message = "grpc-encoding must be gzip or deflate", .code = 415};
  request.body.erase(0, kGrpcPrefixBytes);
  if (Result<> inflated = Decompress(exchange, encoding, settings); !inflated.ok()) return inflated;
  request.body = Framed(request.body);
  return {};
}

// The side that a request picks by the name of a revision, or as "canary" or "stable".
Result<Side> SideNamed(std::string_view name, const Plan& plan) {
  std::set<Side> sides;
  const auto consider = [&](const Backend& backend) {
    const Side side = backend.side == Side::kNew ? Side::kNew : Side::kOld;
    if (name == backend.revision || name == (side == Side::kNew ? "canary" : "stable")) sides.insert(side);
  };
  std::ranges::for_each(plan.groups, consider);
  std::ranges::for_each(plan.endpoints, consider);
  if (name == "stable") return Side::kOld;
  if (sides.size() == 1) return *sides.begin();
  if (sides.empty())
    return Error{.message = std::format("there is no revision '{}' here", name.substr(0, 200)), .code = 404};
  return Error{.message = "both sides of the rollout have that revision; ask for canary or stable",
               .code = 400};
}

Result<> Follow(const Directions& directions, Exchange& exchange, const Routing& routing) {
  if (directions.revision) {
    const Result<Side> side = SideNamed(*directions.revision, routing.routes.plan);
    if (!side.ok()) return side.error();
    exchange.side = *side;
  }
  exchange.bulk = EqualsIgnoringCase(directions.priority, "bulk");
  if (!exchange.bulk && !directions.priority.empty()) {
    return Error{.message = "Spillway-Priority must be bulk, or absent", .code = 400};
  }
  if (directions.json_length) {
    exchange.json_length = protocols::ReadNumber<size_t>(*directions.json_length);
    if (!exchange.json_length)
      return Error{.message = "Inference-Header-Content-Length is not a number", .code = 400};
  }
  // Most libraries accept gzip unasked, and inside a cluster it only adds delay. A client that compresses its
  // own request shows that the link is worth it.
  exchange.wants_gzip = directions.accepts_gzip && !directions.content_encoding.empty();
  if (exchange.is_grpc()) return DecompressGrpc(exchange, routing.settings);
  return Decompress(exchange, directions.content_encoding, routing.settings);
}

// A server pads a batch's texts to the longest, so those that merge are within four times each other's
// length, unless they are all short.
char SizeClass(size_t longest_row) {
  constexpr size_t kShort = 256;
  return static_cast<char>('a' + ((std::bit_width(longest_row / kShort) + 1) / 2));
}

void ExtendMergeKey(Exchange& exchange) {
  std::string& key = exchange.query->merge_key;
  // Neither a target nor JSON holds a zero byte, so a body cannot pass for another request's headers.
  key += '\0';
  key += SizeClass(exchange.query->longest_row);
  exchange.request.headers.ForEach([&](const net::Headers::Field& field) {
    if (!IsIncidental(field.name)) key += field.line;
  });
}

bool IsPreflight(const net::Request& request) {
  return request.method == "OPTIONS" && request.body.empty() &&
         request.headers.Find("Access-Control-Request-Method");
}

bool IsRepeatable(const Exchange& exchange, const Routing& routing) {
  constexpr std::array kIdempotentMethods{"GET", "HEAD", "OPTIONS", "PUT", "DELETE"};
  const net::Request& request = exchange.request;
  const protocols::Prompt* prompt = exchange.query->prompt();
  if (exchange.is_open() || exchange.query->sequence || (prompt != nullptr && prompt->follows_up))
    return false;
  return (exchange.query->repeatable && !routing.is_recommending) || routing.settings.idempotent ||
         std::ranges::count(kIdempotentMethods, request.method) > 0 ||
         !request.headers.Get(kIdempotencyHeader).empty();
}

// A hosted API is called with our key, so it gets only what is known to cost its tokens and no more.
bool NeedsNodes(const Exchange& exchange, const Routes& routes) {
  if (exchange.is_open()) return true;  // Nothing bounds what an open stream would cost there.
  const protocols::Prompt* prompt = exchange.query->prompt();
  if (prompt == nullptr) return routes.slo.CountsTokens();
  const bool is_at_endpoint =
      std::ranges::count(routes.plan.endpoints, exchange.work->home, &PlannedEndpoint::name) > 0;
  return prompt->needs_nodes || (prompt->follows_up && !is_at_endpoint);
}

uint64_t SequenceOf(const Exchange& exchange) {
  const std::optional<protocols::SequenceStep>& step = exchange.query->sequence;
  return step ? std::hash<std::string_view>()(step->id) | 1U : 0;
}

}  // namespace

Result<> Admit(Exchange& exchange, const Routing& routing) {
  net::Request& request = exchange.request;
  if (!request.target.starts_with('/') || protocols::ClimbsUp(request.target)) {
    return Error{.message = "the path must start with a slash and have no '..' in it", .code = 400};
  }
  const Directions directions =
      TakeDirections(request.headers, exchange.protocol != &protocols::PlainHttp() && !exchange.is_grpc());
  if (Result<> followed = Follow(directions, exchange, routing); !followed.ok()) return followed;

  protocols::Incoming incoming = exchange.AsIncoming();
  incoming.adapters = routing.adapters;
  Result<std::unique_ptr<protocols::Query>> query = exchange.protocol->Read(incoming, routing.model_name);
  if (!query.ok()) return query.error();
  exchange.query = *std::move(query);
  exchange.repeatable = IsRepeatable(exchange, routing);
  // Whoever may make a response may come back for it.
  const protocols::Prompt* prompt = exchange.query->prompt();
  const bool is_response = prompt != nullptr && (prompt->stores || prompt->follows_up);
  exchange.identity =
      Identify(request, routing.routes.asks_replicas, is_response ? "POST /v1/responses" : "");
  // A preflight needs no API key, so it must not be able to start a paid call.
  if (!routing.settings.api_keys.empty() && routing.routes.has_nodes && IsPreflight(request))
    exchange.identity.indivisible = true;
  if (exchange.query->merging != protocols::Merging::kPossible) return {};
  ExtendMergeKey(exchange);
  // The key counts twice, because the query holds its text once more.
  return exchange.responder.Reserve(2 * exchange.query->merge_key.size());
}

void Unadmit(Exchange& exchange, net::Headers headers) {
  // The body has been decompressed, unless it is one that is never read.
  if (!exchange.request.headers.Find("Content-Encoding")) headers.Remove("Content-Encoding");
  exchange.request.headers = std::move(headers);
  exchange.query.reset();
}

bool NeedsNoKey(const net::Request& request, const Routing& routing) {
  if (request.carriage.is_grpc) {
    const protocols::Purpose purpose = protocols::MethodAt(request.target).purpose;
    // The readiness of one version is the server's to tell.
    return (purpose == protocols::Purpose::kLiveness || purpose == protocols::Purpose::kReadiness) &&
           (request.target != protocols::kModelReady ||
            request.body == protocols::BodyThatNames(routing.model_name));
  }
  if (request.method != "GET") return IsPreflight(request);
  const auto query =
      routing.protocol->Read({.method = request.method, .target = request.target}, routing.model_name);
  return query.ok() && (*query)->IsHealthCheck();
}

bool WatchesHealth(const net::Request& request) {
  return request.carriage.is_grpc && request.target == protocols::kHealthWatch;
}

net::Awaited AwaitedFor(std::string_view method) {
  const protocols::Sends sends = protocols::MethodAt(method).sends;
  if (sends == protocols::Sends::kUnknown) return net::Awaited::kUnknown;
  return sends == protocols::Sends::kOneMessage ? net::Awaited::kEnd : net::Awaited::kFirstMessage;
}

int MaxBatchRows(const Exchange& exchange, const GatewaySettings& settings) {
  const protocols::Query& query = *exchange.query;
  const double by_work =
      query.longest_row == 0 ? kUnlimited : settings.max_batch_work / static_cast<double>(query.longest_row);
  const double by_bytes =
      exchange.max_call_bytes / static_cast<double>(exchange.request.body.size()) * query.rows;
  return static_cast<int>(std::min<double>({INT_MAX, by_work, by_bytes}));
}

bool IsTooLongToMerge(const Exchange& exchange, const GatewaySettings& settings) {
  return MaxBatchRows(exchange, settings) <= exchange.query->rows;
}

Request Describe(const Exchange& exchange, const Routing& routing) {
  const GatewaySettings& settings = routing.settings;
  const protocols::Query& query = *exchange.query;
  const bool merges = exchange.repeatable && query.merging == protocols::Merging::kPossible &&
                      !IsTooLongToMerge(exchange, settings);
  return {.id = exchange.id,
          .arrived = exchange.arrived,
          .rows = query.rows,
          .bytes = static_cast<double>(exchange.request.body.size()),
          .merge_key = merges ? std::hash<std::string>()(query.merge_key) | 1U : 0,
          .max_batch_rows = MaxBatchRows(exchange, settings),
          .bulk = exchange.bulk,
          .repeatable = exchange.repeatable,
          .indivisible = exchange.identity.indivisible,
          .needs_nodes = NeedsNodes(exchange, routing.routes),
          .wires = query.wires,
          .ends_sequence = query.sequence && query.sequence->is_last,
          .sequence = SequenceOf(exchange),
          .caller = exchange.identity.caller,
          .side = exchange.side.value_or(Side::kOld),
          .keeps_side = exchange.side.has_value(),
          .work = exchange.work};
}

Result<> CheckServable(const Request& request, const Routing& routing) {
  const std::vector<PlannedEndpoint>& endpoints = routing.routes.plan.endpoints;
  Wires wires = routing.node_wires;
  for (const PlannedEndpoint& endpoint : endpoints) wires = wires | WiresAt(endpoint.url);
  if (wires != Wires::kNone && !Overlap(wires, request.wires)) {
    return Error{
        .message = wires == Wires::kRest
                       ? "this method needs a model server that speaks gRPC; give the variant its grpcPort"
                       : "this path has no form in gRPC, which is all that the model server speaks",
        .code = 405};
  }
  if (routing.routes.has_nodes) return {};
  const auto sees_credentials = [](const PlannedEndpoint& endpoint) {
    return endpoint.auth.forward_credentials;
  };
  const auto has_adapter = [&](const PlannedEndpoint& endpoint) {
    return endpoint.adapters.contains(request.work->adapter);
  };
  if (request.indivisible && std::ranges::none_of(endpoints, sees_credentials)) {
    return Error{
        .message =
            "a header or a query parameter is named like a credential, and this service's endpoints take "
            "none; rename it, or set auth.forwardCredentials",
        .code = 400};
  }
  if (request.needs_nodes) {
    return Error{.message =
                     "this route, or a field of this request, is served only by replicas, and the service "
                     "has no pools",
                 .code = 400};
  }
  if (request.work && !request.work->adapter.empty() && std::ranges::none_of(endpoints, has_adapter))
    return Error{.message = "no endpoint has this adapter, and the service has no pools", .code = 404};
  return {};
}

}  // namespace spillway::gateway
