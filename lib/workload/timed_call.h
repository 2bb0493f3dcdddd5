#pragma once

#include "lib/net/http_client.h"
#include "lib/protocols/answer_reader.h"

namespace spillway {

// An answer as its client saw it.
struct TimedAnswer {
  Result<net::Response> response;  // A stream that failed is an Error, and one that did not has no body.
  TimePoint first_token = kNever;  // Set for a language model's stream.
  TimePoint ended;
  std::optional<TokenCounts> tokens;
};

// Keeps a request while it is sent, and times the answer of a language model.
class TimedCall final : public net::Receiver {
 public:
  using Done = std::function<void(TimedAnswer)>;

  TimedCall(const net::EventLoop& loop, net::Request request, Done done)
      : loop_(loop), request_(std::move(request)), done_(std::move(done)) {}

  [[nodiscard]] net::RequestView View() const {
    return {.method = request_.method,
            .target = request_.target,
            .headers = request_.headers.text(),
            .body = request_.body};
  }

 private:
  bool OnHead(int status, const net::Headers& headers, bool sized) override;
  void OnPiece(std::string_view piece) override;
  void OnDone(Result<net::Response> response) override;

  const net::EventLoop& loop_;
  net::Request request_;
  Done done_;
  protocols::AnswerReader reader_;
  std::optional<net::Headers> stream_headers_;
  std::string passed_;  // Not needed, but kept for its memory.
  TimePoint first_token_ = kNever;
};

}  // namespace spillway
