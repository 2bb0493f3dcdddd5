#include "gateway/gateway.h"

#include <spdlog/spdlog.h>

#include "gateway/admission.h"
#include "gateway/header_rules.h"
#include "gateway/token_call.h"
#include "lib/api/names.h"

#include "lib/net/compression.h"

namespace spillway::gateway {
namespace {

using protocols::Merging;
using protocols::Purpose;

// A replica has this long to give metadata, before the request is queued like any other.
constexpr Seconds kMetadataTimeout = 5s;
// Marks a request that has been sent to the first dispatcher, so that seats which disagree do not pass it
// round.
constexpr std::string_view kFirstHeader = "Spillway-For-First";
// Routing again places every waiting request anew, so changes of batch size are gathered for this long.
constexpr Seconds kRerouteDelay = 10ms;

void DropEmptySecondsBefore(int64_t second, Statistics& statistics) {
  std::vector<Traffic>& seconds = statistics.seconds;
  const auto used = std::ranges::find_if(seconds, [](const Traffic& each) { return each != Traffic(); });
  const int64_t dropped = std::clamp<int64_t>(second - statistics.first_second, 0, used - seconds.begin());
  seconds.erase(seconds.begin(), seconds.begin() + dropped);
  statistics.first_second += dropped;
}

std::string_view ReasonFor(int status) {
  switch (status) {
    case 401:
      return "api_key";
    case 404:
      return "unknown_model";
    case 405:
      return "no_such_method";
    case 408:
      return "too_slow";
    case 413:
    case 431:
      return "too_large";
    case 429:
      return "no_room";
    case 503:
      return "keys_unreadable";
    default:
      return "malformed";
  }
}

std::pair<std::string, std::string_view> Explain(Verdict verdict) {
  if (verdict == Verdict::kCostLimit)
    return {"the service is overloaded and at its spending limit", "cost_limit"};
  if (verdict == Verdict::kQueueFull)
    return {"the service is overloaded and its queue is full", "queue_full"};
  return {"no model server was free for too long", "waited_too_long"};
}

}  // namespace

Gateway::Gateway(net::EventLoop& loop, std::string seat, std::filesystem::path api_keys)
    : loop_(loop),
      seat_(std::move(seat)),
      destinations_(loop, *metrics_),
      dispatcher_(*this, loop.Now(), seat_),
      checks_(
          loop, routing_, dispatcher_,
          [this](BackendCall::Order order, BackendCall::Done done) {
            MakeCall(std::move(order), std::move(done))->Start();
          },
          [this] { RouteSoon(); }),
      api_keys_(std::move(api_keys)),
      accounts_(loop, [this](const Spending& spending) { dispatcher_.Hear(spending, loop_.Now()); }),
      division_(loop, seat_,
                {.done =
                     [this](const std::shared_ptr<Exchange>& exchange, bool answered) {
                       metrics_->CountHop(answered);
                       if (answered) {
                         exchanges_.erase(exchange->id);
                       } else {
                         Serve(exchange);
                       }
                     },
                 .changed = [this] { FollowDivision(); }}),
      next_route_(loop, [this] { Route(); }),
      wake_(loop,
            [this] {
              dispatcher_.Advance(loop_.Now());
              Wake();
            }),
      next_chores_(loop, [this] { DoChores(); }) {}

// The server goes first: cutting its connections abandons their requests, which uses the other members.
Gateway::~Gateway() { server_.reset(); }

Result<> Gateway::Listen(net::ServerOptions options) {
  options.refuse = [this](const Error& error) {
    CountRefusal(error.code, ReasonFor(error.code));
    return ErrorResponse(*routing_.protocol, error);
  };
  options.awaited = AwaitedFor;
  auto server = net::HttpServer::Listen(loop_, std::move(options), std::bind_front(&Gateway::Accept, this));
  if (!server.ok()) return server.error();
  server_ = *std::move(server);
  buffers_ = server_->buffers();
  DoChores();
  return {};
}

void Gateway::SetRouting(Routing routing) {
  routing_ = std::move(routing);
  routing_.routes.keep_warm = !draining_;
  routing_.routes.gateways.erase(seat_);
  has_routing_ = true;
  metrics_->SetObjective(routing_.routes.slo);
  server_->SetByteLimits(static_cast<size_t>(routing_.settings.max_body_bytes),
                         static_cast<size_t>(routing_.settings.max_buffered_bytes));

  const bool spends = !routing_.routes.plan.endpoints.empty() ||
                      std::ranges::any_of(routing_.routes.plan.groups,
                                          [](const Group& group) { return group.price_per_gb > 0; });
  std::vector<Peer> others = spends ? routing_.peers : std::vector<Peer>();
  std::erase_if(others, [&](const Peer& peer) { return peer.name == seat_; });
  accounts_.SetPeers(others);
  ReloadKeys();
  destinations_.Add(routing_);
  FollowDivision();
  destinations_.KeepOnly(routing_.routes);
  limit_probe_.AskDue(routing_.routes, destinations_, loop_.Now());
}

void Gateway::FollowDivision() {
  if (!division_.dispatches()) forwarded_until_ = loop_.Now();
  const size_t before = division_.count();
  share_ = division_.Update(routing_);
  Route();
  if (division_.count() != before) server_->RetireConnections();
  server_->SpreadOver(division_.DispatchingSiblings());
}

void Gateway::ReloadKeys() {
  const std::string& secret = routing_.settings.api_keys;
  if (!secret.empty()) api_keys_.Reload(routing_.is_shared ? secret : "");
}

void Gateway::RouteSoon() {
  if (!std::exchange(reroutes_soon_, true)) next_route_.FireAfter(kRerouteDelay);
}

void Gateway::Route() {
  reroutes_soon_ = false;
  dispatcher_.SetRoutes(destinations_.WithWhatIsKnown(share_), loop_.Now());
  Wake();
}

void Gateway::Drain(std::function<void()> done) {
  draining_ = true;
  health_watchers_.Dismiss();
  if (has_routing_) SetRouting(routing_);
  server_->Drain(std::move(done));
}

Statistics Gateway::Report(int64_t since) {
  Statistics statistics = dispatcher_.Report(since, loop_.Now());
  // A gateway that was forwarding saw no traffic, which must not be taken to mean that there was none.
  if (!division_.dispatches()) forwarded_until_ = loop_.Now();
  statistics.dispatching_cores = division_.dispatches() ? core_.busy() : 0;
  DropEmptySecondsBefore(SecondOf(forwarded_until_), statistics);
  destinations_.ReportTroubles(statistics);
  statistics.keys_unreadable = !routing_.settings.api_keys.empty() && api_keys_.empty();
  if (has_routing_) {
    std::set<std::string>& in_use = statistics.in_use.emplace(dispatcher_.ReplicasInUse());
    open_calls_.ListReplicas(in_use);
    // Another seat's replica may become this one's.
    for (const auto& [group, ready] : routing_.routes.replicas) in_use.insert(ready.begin(), ready.end());
  }
  Wake();
  return statistics;
}

Metrics::Levels Gateway::levels() const {
  return {.waiting = dispatcher_.waiting(),
          .connections = server_->connections(),
          .buffered_bytes = buffers_->used(),
          .warm_instances = dispatcher_.warm(),
          .dispatching = division_.dispatches()};
}

// Taking requests in.

void Gateway::Accept(net::Request request, net::Responder responder) {
  const std::optional<HopNote> note = ReadHopNote(request.headers, routing_.pass);
  if (const auto* sibling = note ? division_.SiblingFor(*note) : nullptr)
    return sibling->HandOver(loop_, std::move(request), std::move(responder));
  if (note && note->is_probe) return AnswerPeer(request, responder);
  if (WatchesHealth(request) && !draining_) return health_watchers_.Add(std::move(responder), IsReady());

  const auto exchange = std::make_shared<Exchange>();
  exchange->id = ++last_id_;
  exchange->arrived = loop_.Now();
  exchange->request = std::move(request);
  exchange->responder = std::move(responder);
  exchange->protocol = routing_.protocol;
  exchange->responder.OnAbandoned([this, id = exchange->id] { Abandon(id); });
  exchanges_.emplace(exchange->id, exchange);

  const Seconds objective = routing_.routes.slo.latency;
  if (note) exchange->arrived -= std::max<Seconds>(objective - note->remaining, 0s);
  if (!has_routing_) {
    Refuse(*exchange, {.message = "the gateway is starting", .code = 503}, "starting");
  } else if (const Result<> allowed = CheckKey(*exchange); !allowed.ok()) {
    Refuse(*exchange, allowed.error(), ReasonFor(allowed.error().code));
  } else if (const Peer* dispatcher = note ? nullptr : division_.Pick(exchange->arrived)) {
    Forward(*dispatcher, exchange);
  } else {
    Serve(exchange);
  }
}

void Gateway::Forward(const Peer& peer, const std::shared_ptr<Exchange>& exchange) {
  const Seconds remaining = routing_.routes.slo.latency - (loop_.Now() - exchange->arrived);
  if (division_.Forward(peer, exchange, remaining, buffers_)) exchanges_.erase(exchange->id);
}

void Gateway::AnswerPeer(const net::Request& request, net::Responder& responder) {
  if (request.target != AccountExchange::kTarget) {
    return responder.Send({.status = draining_ ? 503 : 204,
                           .headers = {{kRateHeader, std::to_string(division_.Rate(loop_.Now()))}}});
  }
  responder.Send({.body = Dump(ToJson(dispatcher_.Accounts(loop_.Now())))});
}

Result<> Gateway::CheckKey(Exchange& exchange) const {
  if (routing_.settings.api_keys.empty() || NeedsNoKey(exchange.request, routing_)) return {};
  Result<std::string> name = api_keys_.Check(exchange.request.headers);
  if (!name.ok()) return name.error();
  exchange.key_name = *std::move(name);
  return {};
}

void Gateway::Serve(const std::shared_ptr<Exchange>& exchange) {
  // Only the first dispatcher knows where sequences live, and is sure to have a replica of each revision.
  const bool may_need_first = division_.count() > 1 && division_.first() != nullptr;
  const net::Headers headers = may_need_first ? exchange->request.headers : net::Headers();
  if (const Result<> admitted = Admit(*exchange, routing_); !admitted.ok()) {
    Refuse(*exchange, admitted.error(), ReasonFor(admitted.error().code));
  } else if (may_need_first && (exchange->query->sequence || exchange->side) && !headers.Find(kFirstHeader)) {
    Unadmit(*exchange, headers);
    exchange->request.headers.Add(kFirstHeader, "1");
    Forward(*division_.first(), exchange);
  } else if (exchange->may_have_run && !exchange->repeatable) {
    Refuse(*exchange,
           {.message = "a gateway failed while it had the request, which may have run", .code = 502},
           "may_have_run");
  } else if (exchange->query->IsHealthCheck()) {
    AnswerHealth(*exchange);
  } else if (exchange->query->purpose == Purpose::kInference || exchange->side == Side::kNew) {
    Submit(*exchange);
  } else if (!AsksAReplica(exchange)) {
    AnswerWithoutReplica(*exchange);
  }
}

void Gateway::Submit(Exchange& exchange) {
  if (const protocols::Prompt* prompt = exchange.query->prompt())
    exchange.work = estimator_.Estimate(*prompt, routing_.routes);
  exchange.max_call_bytes = destinations_.MaxCallBytes(exchange.arrived);
  Request request = Describe(exchange, routing_);
  if (const Result<> servable = CheckServable(request, routing_); !servable.ok())
    return Refuse(exchange, servable.error(), ReasonFor(servable.error().code));
  if (request.merge_key != 0 && destinations_.BarMerging(*exchange.query)) request.merge_key = 0;
  dispatcher_.Submit(request, loop_.Now());
  Wake();
}

// Sends a metadata request straight to a replica, and returns false if there is none. Metadata costs a server
// nothing, so the request takes no slot and is not demand. It is queued only if this call gets no answer.
bool Gateway::AsksAReplica(const std::shared_ptr<Exchange>& exchange) {
  auto [group, address] = dispatcher_.AnyReplica(exchange->query->wires);
  if (group.empty()) return false;
  BackendCall::Order order{.destination = destinations_.Named(group),
                           .address = std::move(address),
                           .client_model = routing_.model_name,
                           .members = {exchange},
                           .timeout = kMetadataTimeout};
  MakeCall(std::move(order), [this, exchange](const BackendCall::Report& report) {
    if (exchange->abandoned) return;
    const bool got_no_answer = report.outcome == Outcome::kFailed || report.outcome == Outcome::kUnreached;
    if (got_no_answer && exchange->repeatable && !exchange->streamed) {
      AnswerWithoutReplica(*exchange);
    } else {
      PassOnReply(*exchange);
    }
  })->Start();
  return true;
}

// Metadata is queued like any other request, except that it is no reason to start a GPU or to call a hosted
// API.
void Gateway::AnswerWithoutReplica(Exchange& exchange) {
  if (!routing_.routes.slo.CountsTokens() || exchange.is_grpc()) return Submit(exchange);
  const std::optional<std::string> body = exchange.protocol->OwnMetadata(
      {.target = exchange.request.target, .adapters = routing_.adapters}, routing_.model_name);
  exchange.responder.Send(
      body ? net::Response{.headers = {{"Content-Type", "application/json"}}, .body = *body}
           : ErrorResponse(*exchange.protocol,
                           {.message = "no replica is running to answer this", .code = 503}));
  exchanges_.erase(exchange.id);
}

bool Gateway::HasBackEnd() const {
  return !routing_.routes.plan.endpoints.empty() || !dispatcher_.AnyReplica().first.empty();
}

bool Gateway::IsReady() const { return HasBackEnd() || routing_.routes.plan.wake_time > 0s; }

void Gateway::AnswerHealth(Exchange& exchange) {
  const bool healthy = exchange.query->purpose == Purpose::kLiveness || IsReady();
  exchange.responder.Send(HealthResponse(exchange, healthy, routing_.model_name));
  exchanges_.erase(exchange.id);
}

void Gateway::Abandon(RequestId id) {
  const std::shared_ptr<Exchange> exchange = exchanges_.extract(id).mapped();
  exchange->abandoned = true;
  metrics_->CountAbandoned();
  if (exchange->query && dispatcher_.Cancel(id, loop_.Now()))
    metrics_->CountTiming({.latency = loop_.Now() - exchange->arrived}, false);
  if (const std::shared_ptr<Relay> relay = exchange->relay.lock()) relay->Stop();
}

// Carrying out the dispatcher's decisions.

void Gateway::Send(const Call& call) {
  BackendCall::Order order{.destination = destinations_.Named(call.backend->name),
                           .address = std::string(call.address),
                           .client_model = routing_.model_name,
                           .timeout = call.is_trial ? call.timeout : Seconds(kUnlimited),
                           .is_retry = !call.members.empty() && call.members[0].failures > 0,
                           .objective = routing_.routes.slo.latency};
  order.members.reserve(call.members.size());
  for (const Ticket& ticket : call.members) order.members.push_back(exchanges_.at(ticket.id));
  if (order.members.size() == 1) metrics_->CountAlone(WhyAlone(*order.members[0], *call.backend));
  if (order.members.empty()) {
    // A warm-up leaves the cluster, so it carries no one's data.
    net::Request request = order.destination->ReadyRequest(*routing_.protocol);
    request.headers.Add(kWarmUpHeader, "1");
    order.members.push_back(OwnExchange(std::move(request), std::nullopt, *routing_.protocol,
                                        order.destination->backend.model_name));
  } else {
    order.destination->metrics->CountBatch(call.rows, call.backend->batches);
  }
  if (call.cold) metrics_->CountColdStart();
  BackendCall::Done done = std::bind_front(&Gateway::Complete, this, call.id);
  const auto on_first_token = [this, id = call.id] {
    dispatcher_.NoteFirstToken(id, loop_.Now());
    Wake();
  };
  const std::shared_ptr<BackendCall> made =
      order.members[0]->work
          ? std::make_shared<TokenCall>(loop_, buffers_, std::move(order), std::move(done), on_first_token)
          : MakeCall(std::move(order), std::move(done));
  calls_.Add(call, made);
  made->Start();
}

std::shared_ptr<BackendCall> Gateway::MakeCall(BackendCall::Order order, BackendCall::Done done) {
  if (!order.members[0]->is_open())
    return std::make_shared<BackendCall>(loop_, buffers_, std::move(order), std::move(done));
  auto call = std::make_shared<OpenCall>(loop_, buffers_, std::move(order), std::move(done));
  open_calls_.Add(call);
  return call;
}

void Gateway::Complete(CallId call, const BackendCall::Report& report) {
  const TimePoint now = loop_.Now();
  if (!report.problem.empty()) {
    on_trouble_();
    if (now - last_warning_ >= 1s) {
      last_warning_ = now;
      spdlog::warn("{}", report.problem);
    }
  }
  const std::shared_ptr<BackendCall> ended = calls_.Remove(call);
  checks_.Follow(ended->order(), report);
  Exchange& first = *ended->order().members[0];
  const TokenCounts& tokens = report.usage.tokens;
  if (first.work) first.output_tokens = tokens.output / first.work->choices;
  if (report.usage.is_counted) estimator_.Learn(*first.query->prompt(), tokens.input);
  const double price = dispatcher_.Complete(call, report.outcome, now, report.usage);
  if (tokens.input > 0) CountTokens(*ended->order().destination, first.key_name, tokens, price);
  Wake();
}

void Gateway::CountTokens(const Destination& destination, const std::string& key, const TokenCounts& tokens,
                          double price) {
  destination.metrics->CountTokens(key, tokens);
  metrics_->CountKeyCost(key, std::string(destination.label.Get(kTierHeader)), price);
  if (!destination.is_endpoint()) node_shares_.Add(key, tokens);
}

void Gateway::Finish(RequestId id, Verdict verdict) {
  const std::shared_ptr<Exchange> exchange = exchanges_.at(id);
  const bool succeeded = verdict == Verdict::kReply && exchange->reply.status < 400;
  const Timing timing = routing_.routes.slo.TimingOf(exchange->arrived, exchange->first_token, loop_.Now(),
                                                     exchange->output_tokens);
  if (!exchange->bulk) metrics_->CountTiming(timing, succeeded);
  if (verdict != Verdict::kReply) {
    const auto [message, reason] = Explain(verdict);
    metrics_->CountRefusal(reason);
    exchange->responder.Send(ErrorResponse(*exchange->protocol, {.message = message, .code = 429}));
    exchanges_.erase(id);
    return;
  }

  PassOnReply(*exchange);
}

std::string_view Gateway::WhyAlone(const Exchange& exchange, const Backend& backend) const {
  const protocols::Query& query = *exchange.query;
  if (exchange.calls > 0) return "retry";
  if (query.merging == Merging::kNotInProtocol) return "protocol";
  if (query.merging == Merging::kNotWholeRows) return "shape";
  if (query.merging == Merging::kStateful) return "stateful";
  const Destination& destination = *destinations_.Named(backend.name);
  if (backend.batch_size < destination.backend.batch_size || destinations_.BarMerging(query))
    return "answers";
  if (query.rows >= backend.batch_size) return "batch_size";
  return IsTooLongToMerge(exchange, routing_.settings) ? "length" : "no_match";
}

// Answering.

void Gateway::PassOnReply(Exchange& exchange) {
  net::Response& reply = exchange.reply;
  exchange.destination->metrics->CountAnswer(reply.status);
  if (!exchange.streamed) {
    reply.headers.Add(exchange.destination->label);
    if (exchange.wants_gzip && reply.status == 200 && !reply.headers.Find("Content-Encoding")) {
      reply.headers.Add("Content-Encoding", "gzip");
      reply.body = net::Gzip(reply.body);
    }
    exchange.responder.Send(std::move(reply));
  }
  exchanges_.erase(exchange.id);
}

void Gateway::Refuse(Exchange& exchange, const Error& error, std::string_view reason) {
  CountRefusal(error.code, reason);
  exchange.responder.Send(ErrorResponse(*exchange.protocol, error));
  exchanges_.erase(exchange.id);
}

// A refusal that is no fault of the request misses the objective, though the dispatcher never had it.
void Gateway::CountRefusal(int status, std::string_view reason) {
  metrics_->CountRefusal(reason);
  if (!has_routing_ || (status != 429 && status < 500)) return;
  metrics_->CountTiming({.latency = routing_.routes.slo.latency}, false);
  dispatcher_.NoteTurnedAway(loop_.Now());
}

void Gateway::Wake() { wake_.FireAt(dispatcher_.NextWake()); }

void Gateway::DoChores() {
  core_.Read(loop_.Now());
  calls_.Sweep();
  if (const int messages = open_calls_.Sweep(); messages > 0) {
    metrics_->CountStreamed(messages);
    dispatcher_.NoteStreamed(messages, loop_.Now());
  }
  health_watchers_.Update(IsReady());
  accounts_.Ask();
  ReloadKeys();
  const Statistics recent = dispatcher_.Report(cost_counted_until_, loop_.Now());
  Wake();
  for (const Traffic& second : recent.seconds) metrics_->CountCost(second.cost);
  cost_counted_until_ = recent.end();
  if (routing_.routes.slo.CountsTokens()) MeterEngines(recent);
  Metrics::Levels now = levels();
  now.ejected = recent.ejected.size();
  metrics_->SetLevels(now);
  if (dispatcher_.waiting() > 0 && !HasBackEnd()) on_trouble_();
  next_chores_.FireAfter(1s);
}

void Gateway::MeterEngines(const Statistics& recent) {
  const Routes& routes = routing_.routes;
  limit_probe_.AskDue(routes, destinations_, loop_.Now());
  node_shares_.Advance(!division_.dispatches() ? 0 : routes.plan.node_cost_per_hour, loop_.Now());
  std::map<std::string, IterationParts> slowdowns;
  for (const Group& group : routes.plan.groups) {
    const auto learnt = recent.corrections.find(group.name);
    if (group.engine && learnt != recent.corrections.end())
      slowdowns[group.variant] = learnt->second.iteration;
  }
  metrics_->SetSlowdowns(slowdowns);
}

}  // namespace spillway::gateway
