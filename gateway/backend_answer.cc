// What a BackendCall makes of its answer: the outcome, and each member's reply.

#include <algorithm>

#include "gateway/backend_call.h"
#include "gateway/header_rules.h"
#include "gateway/health.h"
#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/stream_renamer.h"

namespace spillway::gateway {
namespace {

using protocols::kJsonLengthHeader;

bool IsUnavailable(int status) { return status >= 502 && status <= 504; }

bool IsJson(const net::Headers& headers) {
  return headers.Get("Content-Type").find("json") != std::string_view::npos;
}

std::string AnsweredWith(int status) { return std::format("it answered with status {}", status); }

void SetBody(net::Response& response, protocols::Body body) {
  response.headers.Remove("Content-Type");
  response.headers.Remove(kJsonLengthHeader);
  if (body.is_grpc) {
    response.headers.Add("content-type", net::kGrpcContentType);
    if (!response.is_grpc()) response.trailers = net::GrpcSuccess();
  } else {
    LabelBody(body.json_length, response.headers);
    if (response.is_grpc())
      response.headers.RemoveIf([](const auto& field) { return IsGrpcsOwn(field.name); });
    response.trailers = {};
  }
  response.body = std::move(body.bytes);
}

void RemoveOurs(net::Headers& headers) {
  headers.RemoveIf([](const net::Headers::Field& field) { return IsOurs(field.name); });
}

}  // namespace

bool BackendCall::OnHead(int status, const net::Headers& headers, bool sized) {
  Exchange& first = First();
  status_ = status;
  // A request that may be merged may also be hedged, and only a whole answer can win that race.
  if (IsShared() || sized || !IsSuccess(status) || first.query->merging == protocols::Merging::kPossible)
    return false;
  if (streaming()) return true;
  if (first.is_grpc() != over_grpc_ || first.query->NeedsWholeReply() || headers.Find(kJsonLengthHeader))
    return false;
  if (first.abandoned) {
    Stop();
    return false;
  }
  BeginStream(status, headers);
  return true;
}

void BackendCall::BeginStream(int status, const net::Headers& headers) {
  Exchange& first = First();
  const bool is_text = IsJson(headers) || headers.Get("Content-Type").starts_with("text/event-stream");
  const protocols::Translation names = Translation();
  if (names.Renames() && first.query->names_model_in_messages) {
    rename_ = protocols::GrpcRenamer(names.server_model, names.client_model);
  } else if (names.Renames() && is_text && !first.query->model_field.empty() &&
             !headers.Find("Content-Encoding")) {
    rename_ = std::bind_front(&protocols::StreamRenamer::Rewrite,
                              protocols::StreamRenamer(first.query->model_field, names));
  }
  net::Headers labelled = headers;
  RemoveOurs(labelled);
  order_.destination->HideAddress(labelled);
  labelled.Add(order_.destination->label);
  first.relay = weak_from_this();
  first.reply.status = status;
  StartStream(first, status, labelled);
}

void BackendCall::OnPiece(std::string_view piece) {
  rename_ ? Relay::OnPiece(rename_(piece)) : Relay::OnPiece(piece);
}

void BackendCall::OnEnd(Result<net::Response> response) {
  if (!response.ok()) return OnNoAnswer(response.error());
  status_ = response->status;
  if (streaming()) {
    First().reply.status = status_;  // gRPC's comes last.
    return Finish(OutcomeOf(*response), status_ >= 500 ? AnsweredWith(status_) : "");
  }
  if (!RetriesAsJson(status_)) Deliver(*std::move(response));
}

void BackendCall::OnNoAnswer(const Error& error) {
  // Neither a client that leaves or falls behind, nor a lack of room, is the back end's fault.
  const bool client_left = streaming() || EndsWithItsClient()
                               ? First().abandoned || paused()
                               : First().abandoned && IsSuccess(status_) && !IsShared();
  // A replica that hangs would otherwise never be found out, if all its clients have deadlines.
  const bool was_kept_waiting =
      over_grpc_ && !streaming() && !First().is_open() && Now() - started_ > order_.objective;
  if ((client_left && !was_kept_waiting) || error.code == kNoRoom)
    return FailAll(Outcome::kRejected, {.message = error.message, .code = 503}, "");
  FailAll(error.code == net::kUnreachable ? Outcome::kUnreached : Outcome::kFailed,
          {.message = error.code == net::kTimedOut ? "the model server took too long"
                                                   : "the model server did not answer",
           .code = error.code},
          error.message);
}

Outcome BackendCall::OutcomeOf(const net::Response& response) const {
  const int status = response.status;
  if (status < 400) return Outcome::kAnswered;
  if (status == net::kTimedOut && Now() >= Carriage().deadline && Now() - started_ <= order_.objective)
    return Outcome::kRejected;
  if (status >= 500) return IsUnavailable(status) ? Outcome::kFailed : Outcome::kErrored;
  if (status != 429) return Outcome::kRejected;
  // A 429 is either a quota on the caller or the platform's throttling. An endpoint can apply a quota only if
  // it sees the caller's credentials, and a server then explains itself in JSON. Of the platforms only Lambda
  // answers in JSON too, and it marks its own refusals with a header.
  const Destination& destination = *order_.destination;
  const bool is_callers = destination.sees_credentials && First().identity.caller.has_credentials &&
                          (response.is_grpc() || IsJson(response.headers)) &&
                          !response.headers.Find("X-Amzn-ErrorType");
  return !destination.is_endpoint() || is_callers ? Outcome::kLimited : Outcome::kThrottled;
}

// Resends the request as JSON if a server that has never accepted binary tensors refuses them, and returns
// whether the refusal is thereby dealt with. Only a success, in one form or the other, settles which form the
// server reads.
bool BackendCall::RetriesAsJson(int status) {
  std::optional<bool>& reads_binary = order_.destination->reads_binary;
  const Exchange& first = First();
  if (reads_binary == true || over_grpc_ || !first.query->has_binary) return false;
  if (IsSuccess(status)) reads_binary = !as_json_;
  // Some servers fail with 500 on what they cannot parse, but so does one that has run the request.
  const bool is_refusal =
      status >= 400 && status != 429 && !IsUnavailable(status) && (status < 500 || first.repeatable);
  if (as_json_ || !is_refusal) return false;
  as_json_ = true;
  const Result<> sent = Send();
  if (sent.ok() || sent.error().code == 400) return sent.ok();  // If it has no JSON form, the refusal stands.
  FailUnsent(sent.error());
  return true;
}

// Returns what is wrong with an endpoint's response, or an empty string. The platform in front of an endpoint
// may answer in its place, so a response that does not blame the request must be a real answer. Only
// mergeable requests are checked, since only their answers have a known form.
std::string BackendCall::EndpointsFault(const net::Response& response) const {
  const protocols::Query& query = *First().query;
  if (!order_.destination->is_endpoint() || query.merging != protocols::Merging::kPossible) return "";
  const int status = response.status;
  if (IsSuccess(status))
    return query.CouldBeAnswer(ViewOf(response)) ? "" : "its answer is not the protocol's";
  const bool blames_request = status >= 400 && status < 500 && status != 404 && status != 405;
  return blames_request ? "" : AnsweredWith(status);
}

void BackendCall::Deliver(net::Response response) {
  const int status = response.status;
  const std::string fault = EndpointsFault(response);
  Outcome outcome = fault.empty() ? OutcomeOf(response) : Outcome::kFailed;
  if (LearnsSizeLimit(response)) outcome = Outcome::kRejected;
  const std::string problem = fault.empty() && status >= 500 ? AnsweredWith(status) : fault;
  if (!fault.empty() && status < 400) {
    FailAll(outcome, {.message = "the model server failed", .code = net::kBroken}, problem);
  } else if (!IsShared()) {
    if (const Result<> whole = DeliverWhole(std::move(response)); !whole.ok())
      return FailAll(Outcome::kErrored, whole.error(), whole.error().message);
    Finish(outcome, problem);
  } else if (status != 200) {
    // The server's own words might quote another member's input.
    FailAll(outcome == Outcome::kAnswered ? Outcome::kRejected : outcome,
            {.message = "the model server failed", .code = net::kBroken}, problem);
  } else if (const Result<> split = DeliverParts(response); !split.ok()) {
    FailAll(Outcome::kRejected, {.message = split.error().message, .code = net::kBroken},
            split.error().message);
  } else {
    Finish(outcome);
  }
}

// gRPC's libraries take 4 MiB unless they are told otherwise, which a call can pass though no member does.
bool BackendCall::LearnsSizeLimit(const net::Response& response) {
  constexpr double kMargin = 0.95;  // Requests are not all of one size, nor is a call just their sum.
  // What was too large may have been one request's answer, which says little of later ones.
  constexpr Seconds kRemembered = 10min;
  const std::optional<double> part =
      response.status == 429 ? protocols::PartThatFits(net::MessageIn(response.trailers)) : std::nullopt;
  if (!part || !IsShared()) return part.has_value();
  double bytes = 0;
  for (const std::shared_ptr<Exchange>& member : order_.members)
    bytes += static_cast<double>(member->request.body.size());
  Destination& destination = *order_.destination;
  const bool holds = std::exchange(destination.max_call_bytes_until, Now() + kRemembered) > Now();
  destination.max_call_bytes =
      std::min(holds ? destination.max_call_bytes : kUnlimited, kMargin * *part * bytes);
  return true;
}

Result<> BackendCall::DeliverWhole(net::Response response) {
  Exchange& first = First();
  RemoveOurs(response.headers);
  order_.destination->HideAddress(response.headers);
  const int status = response.status;
  const bool is_translated = first.is_grpc() != response.is_grpc();
  if (is_translated && first.query->asks_if_ready && !Denies(status)) {
    const bool is_ready = IsSuccess(status) && (!response.is_grpc() || protocols::SaysReady(response.body));
    response = HealthResponse(first, is_ready, order_.client_model);
  } else if (!IsSuccess(status)) {
    if (is_translated && response.is_grpc()) {
      response =
          ErrorResponse(*first.protocol, {.message = net::MessageIn(response.trailers), .code = status});
    }
  } else if (std::optional<protocols::Body> body =
                 first.query->TranslateReply(ViewOf(response), Translation())) {
    SetBody(response, *std::move(body));
  } else if (is_translated) {
    return Error{.message = "the model server's answer is not the protocol's, so it cannot be translated",
                 .code = 500};
  }
  first.reply = std::move(response);
  return {};
}

// Most of the server's headers are about the whole call, so no member gets them.
Result<> BackendCall::DeliverParts(const net::Response& response) {
  const protocols::Query& first = *First().query;
  Result<protocols::Parts> parts = first.Split(queries_, ViewOf(response), Translation());
  if (!parts.ok()) return parts.error();
  if (!order_.is_check && !order_.destination->merging.Trusts(first, *parts))
    return Fail("a merged reply is not known to equal the replies to its requests alone");
  net::Headers shared = response.headers;
  shared.RemoveIf([](const net::Headers::Field& field) { return !IsSameForAllMembers(field.name); });
  for (size_t i = 0; i < parts->bodies.size(); ++i) {
    net::Response& reply = order_.members[i]->reply = {.headers = shared};
    SetBody(reply, std::move(parts->bodies[i]));
  }
  return {};
}

void BackendCall::FailAll(Outcome outcome, const Error& error, std::string_view problem) {
  for (const std::shared_ptr<Exchange>& member : order_.members)
    member->reply = ErrorResponse(*member->protocol, error);
  Finish(outcome, problem);
}

Usage BackendCall::UsageOf(Outcome /*outcome*/) const {
  return {.answer_bytes = static_cast<double>(received_bytes())};
}

void BackendCall::Finish(Outcome outcome, std::string_view problem) {
  if (EndsWithItsClient()) First().relay.reset();
  // The refusal that led to JSON may have been a passing fault, so the next request finds out afresh.
  std::optional<bool>& reads_binary = order_.destination->reads_binary;
  const bool is_refused = outcome == Outcome::kRejected || outcome == Outcome::kErrored;
  if (reads_binary == false && First().query->has_binary && is_refused) reads_binary.reset();
  order_.destination->metrics->CountCall(outcome, loop_.Now() - started_);

  done_({.outcome = outcome,
         .problem = problem.empty() ? "" : std::format("{}: {}", order_.destination->backend.name, problem),
         .usage = UsageOf(outcome),
         .status = status_});
}

}  // namespace spillway::gateway
