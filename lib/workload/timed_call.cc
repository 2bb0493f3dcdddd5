#include "lib/workload/timed_call.h"

#include "lib/text/text_file.h"

namespace spillway {

bool TimedCall::OnHead(int status, const net::Headers& headers, bool /*sized*/) {
  if (status == 200 && headers.Get("Content-Type").starts_with("text/event-stream"))
    stream_headers_ = headers;
  return stream_headers_.has_value();
}

void TimedCall::OnPiece(std::string_view piece) {
  passed_.clear();
  reader_.Read(piece, passed_);
  if (first_token_ == kNever && reader_.answer().has_begun()) first_token_ = loop_.Now();
}

void TimedCall::OnDone(Result<net::Response> response) {
  const protocols::Answer& answer = reader_.answer();
  if (response.ok() && stream_headers_) {
    reader_.Finish(passed_);
    response->headers = *stream_headers_;
    if (!answer.is_finished) response = Fail("the stream ended before its answer did");
    if (answer.error) response = Fail("the stream had an error: {}", Quoted(answer.error->message));
  } else if (response.ok()) {
    reader_.ReadWhole(response->body);
  }
  std::optional<TokenCounts> tokens = answer.usage;
  if (!tokens && answer.pieces > 0) tokens = {.output = answer.pieces};
  done_(
      {.response = std::move(response), .first_token = first_token_, .ended = loop_.Now(), .tokens = tokens});
}

}  // namespace spillway
