#pragma once

#include "gateway/backend_call.h"
#include "lib/protocols/answer_reader.h"

namespace spillway::gateway {

// A call that has a language model answer one request. It counts the answer's tokens, and tells a stream that
// failed from one that ended. Nothing goes to the client before the first token, so until then the request
// can be retried.
class TokenCall final : public BackendCall {
 public:
  // The member's query must have a prompt. `on_first_token` is called when that has gone to the client.
  TokenCall(net::EventLoop& loop, std::shared_ptr<net::Buffers> buffers, Order given, Done done,
            std::function<void()> on_first_token);

 private:
  bool OnHead(int status, const net::Headers& headers, bool sized) override;
  void OnPiece(std::string_view piece) override;
  void BeforeEnd() override;
  void OnEnd(Result<net::Response> response) override;
  [[nodiscard]] protocols::Translation Translation() const override;
  [[nodiscard]] Usage UsageOf(Outcome outcome) const override;
  // Hanging up is the only way to free the request's place at the server.
  [[nodiscard]] bool EndsWithItsClient() const override { return true; }

  [[nodiscard]] bool HasTokens() const;
  [[nodiscard]] bool IsCut() const;
  [[nodiscard]] std::string CutBody() const;
  void PassOn();
  void EndStream();
  void EndWhole(net::Response response);

  const protocols::Prompt& prompt_;
  std::function<void()> on_first_token_;
  protocols::AnswerReader reader_;
  std::optional<net::Headers> stream_headers_;  // Set if the answer is a stream of events.
  std::string unsent_;                          // Whole events that have not gone to the client.
  Seconds retry_after_{};
};

}  // namespace spillway::gateway
