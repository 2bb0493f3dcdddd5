// A BackendCall's request. backend_answer.cc has what becomes of its answer.

#include "gateway/backend_call.h"

#include <algorithm>

#include "gateway/header_rules.h"
#include "lib/net/grpc.h"
#include "lib/net/pipe.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/prompt.h"

namespace spillway::gateway {

void BackendCall::Start() {
  as_json_ = order_.destination->reads_binary == false;
  over_grpc_ = order_.destination->TakesByGrpc(First());
  for (const std::shared_ptr<Exchange>& member : order_.members) {
    ++member->calls;
    member->was_merged = IsShared();
    member->destination = order_.destination;
  }
  if (const Result<> sent = Send(); !sent.ok()) {
    loop_.Post([self = shared_from_this(), error = sent.error()] { self->FailUnsent(error); });
  }
}

void BackendCall::FailUnsent(const Error& error) {
  OnNotSent();
  FailAll(error.code == net::kUnreachable ? Outcome::kUnreached : Outcome::kRejected, error, "");
}

protocols::Translation BackendCall::Translation() const {
  return {.client_model = order_.client_model,
          .server_model = order_.destination->backend.model_name,
          .server_reads_binary = !as_json_,
          .over_grpc = over_grpc_};
}

// A gRPC client's cancellation reaches the server, if the call is that client's alone. One to an endpoint may
// have a twin, and is paid for either way.
bool BackendCall::EndsWithItsClient() const {
  return over_grpc_ && First().is_grpc() && !IsShared() && !order_.destination->is_endpoint();
}

Result<> BackendCall::Send() {
  if (Result<> composed = Compose(); !composed.ok()) return composed;
  if (body_ && !HoldRequest(body_->bytes.size())) return net::BuffersFull();
  const Exchange& first = First();
  Destination& destination = *order_.destination;
  std::string target = first.query->Target(Translation());
  if (!destination.sees_credentials) target = WithoutCredentials(target);
  const net::Headers headers = RequestHeaders(body_ ? body_->json_length : first.json_length);

  std::string_view method = first.request.method;
  if (first.is_grpc() && !over_grpc_ && first.query->purpose != protocols::Purpose::kInference)
    method = "GET";
  const std::optional<net::Call> call = destination.Send(order_.address,
                                                         {.method = method,
                                                          .target = target,
                                                          .headers = headers.text(),
                                                          .body = body_ ? body_->bytes : first.request.body,
                                                          .repeatable = first.repeatable && !order_.is_retry,
                                                          .carriage = Carriage()},
                                                         order_.timeout, shared_from_this());
  if (!call) return Error{.message = "the model server has gone", .code = net::kUnreachable};
  Track(*call);
  if (EndsWithItsClient()) First().relay = weak_from_this();
  return {};
}

Result<> BackendCall::Compose() {
  const protocols::Query& first = *First().query;
  if (first.names_model_in_messages) {
    RenameInMessages();
    return {};
  }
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

void BackendCall::RenameInMessages() {
  const protocols::Translation names = Translation();
  const std::shared_ptr<net::Pipe>& rest = First().request.carriage.rest;
  if (rest) rest->SetFilter(nullptr);  // An earlier try may have been for another server.
  if (!names.Renames()) return;
  protocols::GrpcRenamer rename(names.client_model, names.server_model);
  body_ = {.bytes = rename(First().request.body), .is_grpc = true};
  if (!rest) return;
  rest->SetFilter([rename, call = weak_from_this()](std::string_view piece) mutable {
    std::string renamed = rename(piece);
    if (const auto self = call.lock(); self && !self->HoldRequest(rename.held_bytes()))
      self->loop_.Post([self] { self->Stop({.message = net::BuffersFull().message, .code = kNoRoom}); });
    return renamed;
  });
}

// A shared call has until the last of its members' deadlines.
net::Carriage BackendCall::Carriage() const {
  if (!over_grpc_) return {};
  net::Carriage carriage = First().request.carriage;
  carriage.is_grpc = true;
  for (const std::shared_ptr<Exchange>& member : order_.members)
    carriage.deadline = std::max(carriage.deadline, member->request.carriage.deadline);
  if (order_.is_check) carriage.deadline = kNever;
  return carriage;
}

// A shared call carries its first member's headers. The others' differ only in what is incidental.
net::Headers BackendCall::RequestHeaders(std::optional<size_t> json_length) const {
  const Exchange& first = First();
  // A body that the gateway parsed gets its true Content-Type, so that it is treated the same
  // merged or alone.
  const protocols::Prompt* prompt = first.query->prompt();
  const bool is_translated = first.is_grpc() != over_grpc_;
  const bool labelled = is_translated ||
                        (!over_grpc_ && first.query->merging != protocols::Merging::kNotInProtocol) ||
                        (prompt != nullptr && prompt->form != protocols::AnswerForm::kOther);
  net::Headers headers = first.request.headers;
  headers.RemoveIf([&](const net::Headers::Field& field) {
    return (is_translated && IsGrpcsOwn(field.name)) ||
           (labelled && net::EqualsIgnoringCase(field.name, "Content-Type")) ||
           (!order_.destination->sees_credentials && IsCredential(field.name));
  });
  if (labelled && over_grpc_) {
    headers.Add("content-type", net::kGrpcContentType);
  } else if (labelled) {
    LabelBody(json_length, headers);
  } else if (json_length) {
    headers.Add(protocols::kJsonLengthHeader, std::to_string(*json_length));
  }
  return headers;
}

}  // namespace spillway::gateway
