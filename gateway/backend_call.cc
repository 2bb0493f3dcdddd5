#include "gateway/backend_call.h"

#include <algorithm>

#include "gateway/header_rules.h"
#include "lib/protocols/prompt.h"

namespace spillway::gateway {
namespace {

using protocols::kJsonLengthHeader;

bool IsUnavailable(int status) { return status >= 502 && status <= 504; }

bool IsJson(const net::Headers& headers) {
  return headers.Get("Content-Type").find("json") != std::string_view::npos;
}

std::string AnsweredWith(int status) { return std::format("it answered with status {}", status); }

void Describe(std::optional<size_t> json_length, net::Headers& headers) {
  headers.Add("Content-Type", json_length ? "application/octet-stream" : "application/json");
  if (json_length) headers.Add(kJsonLengthHeader, std::to_string(*json_length));
}

void SetBody(net::Response& response, protocols::Body body) {
  response.headers.Remove("Content-Type");
  response.headers.Remove(kJsonLengthHeader);
  Describe(body.json_length, response.headers);
  response.body = std::move(body.bytes);
}

void RemoveOurs(net::Headers& headers) {
  headers.RemoveIf([](const net::Headers::Field& field) { return IsOurs(field.name); });
}

}  // namespace

void BackendCall::Start() {
  as_json_ = order_.destination->reads_binary == false;
  for (const std::shared_ptr<Exchange>& member : order_.members) {
    ++member->calls;
    member->was_merged = IsShared();
    member->destination = order_.destination;
  }
  if (const Result<> sent = Send(); !sent.ok()) {
    loop_.Post([self = shared_from_this(), error = sent.error()] {
      self->FailAll(error.code == net::kUnreachable ? Outcome::kUnreached : Outcome::kRejected, error, "");
    });
  }
}

protocols::Translation BackendCall::Translation() const {
  return {.client_model = order_.client_model,
          .server_model = order_.destination->backend.model_name,
          .server_reads_binary = !as_json_};
}

// Sending.

Result<> BackendCall::Send() {
  if (Result<> composed = Compose(); !composed.ok()) return composed;
  if (body_ && !HoldRequest(body_->bytes.size()))
    return Error{.message = "too many bytes of requests are waiting; try again", .code = 429};
  const Exchange& first = First();
  Destination& destination = *order_.destination;
  std::string target = first.query->Target(destination.backend.model_name);
  if (!destination.sees_credentials) target = WithoutCredentials(target);
  const net::Headers headers = RequestHeaders(body_ ? body_->json_length : first.json_length);

  const std::optional<net::Call> call = destination.Send(order_.address,
                                                         {.method = first.request.method,
                                                          .target = target,
                                                          .headers = headers.text(),
                                                          .body = body_ ? body_->bytes : first.request.body,
                                                          .repeatable = first.repeatable && !order_.is_retry},
                                                         order_.timeout, shared_from_this());
  if (!call) return Error{.message = "the model server has gone", .code = net::kUnreachable};
  Track(*call);
  if (EndsWithItsClient()) First().relay = weak_from_this();
  return {};
}

Result<> BackendCall::Compose() {
  const protocols::Query& first = *First().query;
  if (!IsShared()) {
    Result<std::optional<protocols::Body>> body = first.TranslateRequest(Translation());
    if (!body.ok()) return body.error();
    body_ = *std::move(body);
    return {};
  }

  queries_.clear();
  queries_.reserve(order_.members.size());
  for (const std::shared_ptr<Exchange>& member : order_.members) {
    // The dispatcher compared only the hashes of the merge keys, which can collide.
    if (member->query->merge_key != first.merge_key)
      return Error{.message = "the requests differ", .code = 500};
    queries_.push_back(member->query.get());
  }
  Result<protocols::Body> merged = first.Merge(queries_, Translation());
  if (!merged.ok()) return merged.error();
  body_ = *std::move(merged);
  return {};
}

// A shared call carries its first member's headers. The others' differ only in what is incidental.
net::Headers BackendCall::RequestHeaders(std::optional<size_t> json_length) const {
  const Exchange& first = First();
  // A body that the gateway parsed gets its true Content-Type, so that it is treated the same
  // merged or alone.
  const protocols::Prompt* prompt = first.query->prompt();
  const bool labelled = first.query->merging != protocols::Merging::kNotInProtocol ||
                        (prompt != nullptr && prompt->form != protocols::AnswerForm::kOther);
  net::Headers headers = first.request.headers;
  headers.RemoveIf([&](const net::Headers::Field& field) {
    return (labelled && net::EqualsIgnoringCase(field.name, "Content-Type")) ||
           (!order_.destination->sees_credentials && IsCredential(field.name));
  });
  if (labelled) {
    Describe(json_length, headers);
  } else if (json_length) {
    headers.Add(kJsonLengthHeader, std::to_string(*json_length));
  }
  return headers;
}

// Receiving.

bool BackendCall::OnHead(int status, const net::Headers& headers, bool sized) {
  Exchange& first = First();
  status_ = status;
  // A request that may be merged may also be hedged, and only a whole answer can win that race.
  if (IsShared() || sized || !IsSuccess(status) || first.query->merging == protocols::Merging::kPossible)
    return false;
  if (first.query->NeedsWholeReply() || headers.Find(kJsonLengthHeader)) return false;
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
  if (is_text && Translation().Renames() && !first.query->model_field.empty() &&
      !headers.Find("Content-Encoding"))
    renamer_.emplace(first.query->model_field, Translation());
  net::Headers labelled = headers;
  RemoveOurs(labelled);
  order_.destination->HideAddress(labelled);
  labelled.Add(order_.destination->label);
  first.relay = weak_from_this();
  first.reply.status = status;
  StartStream(first, status, labelled);
}

void BackendCall::OnPiece(std::string_view piece) {
  renamer_ ? Relay::OnPiece(renamer_->Rewrite(piece)) : Relay::OnPiece(piece);
}

void BackendCall::OnEnd(Result<net::Response> response) {
  if (!response.ok()) return OnNoAnswer(response.error());
  status_ = response->status;
  if (streaming()) return Finish(Outcome::kAnswered);
  if (!RetriesAsJson(status_)) Deliver(*std::move(response));
}

void BackendCall::OnNoAnswer(const Error& error) {
  // Neither a client that leaves or falls behind, nor a lack of room, is the back end's fault.
  const bool client_left = streaming() || EndsWithItsClient()
                               ? First().abandoned || paused()
                               : First().abandoned && IsSuccess(status_) && !IsShared();
  if (client_left || error.code == kNoRoom)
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
  if (status >= 500) return IsUnavailable(status) ? Outcome::kFailed : Outcome::kErrored;
  if (status != 429) return Outcome::kRejected;
  // A 429 is either a quota on the caller or the platform's throttling. An endpoint can apply a quota only if
  // it sees the caller's credentials, and a server then explains itself in JSON. Of the platforms only Lambda
  // answers in JSON too, and it marks its own refusals with a header.
  const Destination& destination = *order_.destination;
  const bool is_callers = destination.sees_credentials && First().identity.caller.has_credentials &&
                          IsJson(response.headers) && !response.headers.Find("X-Amzn-ErrorType");
  return !destination.is_endpoint() || is_callers ? Outcome::kLimited : Outcome::kThrottled;
}

// Resends the request as JSON if a server that has never accepted binary tensors refuses them, and returns
// whether it did. Only a success, in one form or the other, settles which form the server reads.
bool BackendCall::RetriesAsJson(int status) {
  std::optional<bool>& reads_binary = order_.destination->reads_binary;
  const Exchange& first = First();
  const bool has_binary = first.json_length > 0U && first.json_length < first.request.body.size();
  if (reads_binary == true || !has_binary) return false;
  if (IsSuccess(status)) reads_binary = !as_json_;
  // Some servers fail with 500 on what they cannot parse, but so does one that has run the request.
  const bool is_refusal =
      status >= 400 && status != 429 && !IsUnavailable(status) && (status < 500 || first.repeatable);
  if (as_json_ || !is_refusal) return false;
  as_json_ = true;
  return Send().ok();  // If it has no JSON form, the server's refusal stands.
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
  const Outcome outcome = fault.empty() ? OutcomeOf(response) : Outcome::kFailed;
  const std::string problem = fault.empty() && status >= 500 ? AnsweredWith(status) : fault;
  if (!fault.empty() && status < 400) {
    FailAll(outcome, {.message = "the model server failed", .code = net::kBroken}, problem);
  } else if (!IsShared()) {
    DeliverWhole(std::move(response));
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

void BackendCall::DeliverWhole(net::Response response) {
  Exchange& first = First();
  RemoveOurs(response.headers);
  order_.destination->HideAddress(response.headers);
  if (IsSuccess(response.status) && first.protocol != &protocols::PlainHttp()) {
    if (std::optional<protocols::Body> body = first.query->TranslateReply(ViewOf(response), Translation())) {
      SetBody(response, *std::move(body));
    }
  }
  first.reply = std::move(response);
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
  if (reads_binary == false && First().json_length && is_refused) reads_binary.reset();
  order_.destination->metrics->CountCall(outcome, loop_.Now() - started_);

  done_({.outcome = outcome,
         .problem = problem.empty() ? "" : std::format("{}: {}", order_.destination->backend.name, problem),
         .usage = UsageOf(outcome),
         .status = status_});
}

}  // namespace spillway::gateway
