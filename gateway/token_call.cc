#include "gateway/token_call.h"

#include "gateway/header_rules.h"
#include "lib/text/text_file.h"

namespace spillway::gateway {
namespace {

using protocols::AnswerForm;

// A stream that has this much before its first token is passed on anyway.
constexpr size_t kMostHeld = size_t{1} << 20;
// For an answer that has no usage.
constexpr size_t kBytesInToken = 4;

protocols::AnswerReader::Edits EditsFor(const BackendCall::Order& order) {
  const protocols::Prompt& prompt = *order.members[0]->query->prompt();
  const std::string& home = order.address.empty() ? order.destination->backend.name : order.address;
  return {.hides_usage = prompt.hides_usage, .mark = prompt.stores ? protocols::MarkOf(home) : ""};
}

Seconds RetryAfter(const net::Headers& headers) {
  if (const std::optional<double> ms = ToNumber(headers.Get("Retry-After-Ms"))) return *ms * 1ms;
  return Seconds(ToNumber(headers.Get("Retry-After")).value_or(0));
}

// A hosted API's other headers tell of our account there: its name, its limits and its cookies.
void HideAccount(net::Headers& headers) {
  headers.RemoveIf([](const net::Headers::Field& field) {
    return !IsSameForAllMembers(field.name) && !net::EqualsIgnoringCase(field.name, "Content-Type") &&
           !net::EqualsIgnoringCase(field.name, "X-Request-Id");
  });
}

}  // namespace

TokenCall::TokenCall(net::EventLoop& loop, std::shared_ptr<net::Buffers> buffers, Order given, Done done,
                     std::function<void()> on_first_token)
    : BackendCall(loop, std::move(buffers), std::move(given), std::move(done)),
      prompt_(*First().query->prompt()),
      on_first_token_(std::move(on_first_token)),
      reader_(EditsFor(order())) {}

protocols::Translation TokenCall::Translation() const {
  if (prompt_.adapter.empty()) return BackendCall::Translation();
  const Labels& known = order().destination->adapters;
  const auto renamed = known.find(prompt_.adapter);
  return {.client_model = prompt_.adapter,
          .server_model = renamed == known.end() ? prompt_.adapter : renamed->second};
}

bool TokenCall::OnHead(int status, const net::Headers& headers, bool /*sized*/) {
  NoteStatus(status);
  if (!IsSuccess(status) || !headers.Get("Content-Type").starts_with("text/event-stream")) return false;
  stream_headers_ = headers;
  if (order().destination->is_endpoint()) HideAccount(*stream_headers_);
  return true;
}

void TokenCall::OnPiece(std::string_view piece) {
  reader_.Read(piece, unsent_);
  PassOn();
}

void TokenCall::PassOn() {
  const protocols::Answer& answer = reader_.answer();
  if (!streaming()) {
    if (HasTokens() && !answer.has_begun() && unsent_.size() < kMostHeld) return;
    BeginStream(status(), *stream_headers_);
  }
  if (!unsent_.empty()) BackendCall::OnPiece(unsent_);
  unsent_.clear();
  if (First().first_token != kNever || !answer.has_begun()) return;
  First().first_token = Now();
  on_first_token_();
}

void TokenCall::OnEnd(Result<net::Response> response) {
  if (!response.ok()) return OnNoAnswer(response.error());
  NoteStatus(response->status);
  stream_headers_ ? EndStream() : EndWhole(*std::move(response));
}

// Neither a 200 nor the end of the body shows that a stream went well.
void TokenCall::EndStream() {
  const protocols::Answer& answer = reader_.answer();
  if (!answer.error && !IsCut()) return Finish(Outcome::kAnswered);

  const Error error = answer.error.value_or(Error{.message = CutBody(), .code = net::kBroken});
  const net::Response failure{
      .status = error.code, .headers = {{"Content-Type", "application/json"}}, .body = error.message};
  if (!streaming()) {
    NoteStatus(error.code);
    return Deliver(failure);
  }
  First().reply.status = error.code;
  Finish(error.code < 500 ? Outcome::kRejected : Outcome::kErrored,
         answer.error ? "its stream had an error" : "its stream ended early");
}

// The client of a stream that ends early is told, so that it cannot take a part for the whole.
void TokenCall::BeforeEnd() {
  if (!stream_headers_) return;
  reader_.Finish(unsent_);
  if (IsCut() && !reader_.answer().error) unsent_ += std::format("data: {}\n\n", CutBody());
  PassOn();
}

bool TokenCall::HasTokens() const {
  return prompt_.form == AnswerForm::kChoices || prompt_.form == AnswerForm::kResponse;
}

bool TokenCall::IsCut() const { return HasTokens() && !reader_.answer().is_finished; }

std::string TokenCall::CutBody() const {
  return First().protocol->ErrorBody(
      {.message = "the model server stopped before the end of its answer", .code = net::kBroken});
}

void TokenCall::EndWhole(net::Response response) {
  const bool is_api = order().destination->is_endpoint();
  retry_after_ = RetryAfter(response.headers);
  if (is_api) HideAccount(response.headers);
  // The gateway chose the path and the model, so these are no fault of the request's.
  const int status = response.status;
  if (is_api && !prompt_.follows_up && (status == 404 || status == 405 || (status >= 300 && status < 400))) {
    return FailAll(Outcome::kUnreached, {.message = "the model server failed", .code = net::kBroken},
                   std::format("it answered with status {}; check its url and modelName", status));
  }
  if (IsSuccess(status)) {
    const bool has_choices = !protocols::FieldOf(response.body, "choices").empty();
    if (prompt_.form == AnswerForm::kChoices && !has_choices) {
      return FailAll(Outcome::kFailed, {.message = "the model server failed", .code = net::kBroken},
                     "its answer is not the protocol's");
    }
    reader_.ReadWhole(response.body);
  }
  Deliver(std::move(response));
}

Usage TokenCall::UsageOf(Outcome outcome) const {
  Usage usage = BackendCall::UsageOf(outcome);
  usage.retry_after = retry_after_;
  // A server that has turned the call down has done nothing for it, and a stored answer was counted when it
  // was made.
  const bool was_refused = (status() >= 300 && !streaming()) || outcome == Outcome::kUnreached;
  if (was_refused || prompt_.form == AnswerForm::kStored) return usage;

  const protocols::Answer& answer = reader_.answer();
  usage.is_counted = answer.usage && answer.is_finished;
  usage.knows_cached = answer.knows_cached;
  const size_t by_length =
      prompt_.form == AnswerForm::kOther || stream_headers_ ? 0 : received_bytes() / kBytesInToken;
  const int seen =
      std::max(answer.pieces, static_cast<int>(std::min<size_t>(by_length, prompt_.output_limit)));
  usage.tokens = answer.usage.value_or(TokenCounts{.input = First().work->input, .output = seen});
  return usage;
}

}  // namespace spillway::gateway
