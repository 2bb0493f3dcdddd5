#pragma once

#include "lib/net/http2/session.h"
#include "lib/net/outbox.h"
#include "lib/net/server/server_state.h"
#include "lib/text/grpc_framing.h"

namespace spillway::net {

// One request on a client's HTTP/2 connection, from its head to the end of its answer.
class ServedStream final : public Http2Stream, public Stream {
 public:
  ServedStream(std::shared_ptr<HttpServer::State> server, std::shared_ptr<Http2Session> session);

  void ListTransfer(std::vector<Transfer>& transfers);
  [[nodiscard]] bool IsOver() const { return phase_ == Phase::kOver; }

 private:
  enum class Phase : uint8_t {
    kHead,
    kBody,
    kHandling,
    kStreaming,  // The head of the answer has been given.
    kAnswered,   // All of it has, though it may not have gone.
    kOver,       // The stream has closed, or has been reset.
  };

  void NoteField(std::string_view name, std::string_view value) override;
  void NoteData(std::string_view piece) override;
  void NoteFrame(bool is_last) override;
  void NoteFrameSent(bool is_last) override;
  void Settle() override;
  Unsent Peek() override;
  void NoteDataSent(size_t bytes) override;
  [[nodiscard]] const Headers* trailers() const override;
  [[nodiscard]] TimePoint due() const override;
  void OnDue() override;

  void Send(Response response) override;
  void StartStream(int status, const Headers& headers) override;
  bool SendPiece(std::string_view piece, std::function<void()> caught_up) override;
  void EndStream(const Headers& trailers) override;
  void Cut() override;

  void ReadHead();
  [[nodiscard]] bool IsReadyForHandler() const;
  void Handle();
  void SendHead(int status, const Headers& headers, std::string_view length, bool has_body);
  void AwaitSending();
  void Fail(const Error& error);
  void Reset(uint32_t code);
  void Abandon();
  [[nodiscard]] std::shared_ptr<ServedStream> Self();

  std::shared_ptr<HttpServer::State> server_;
  std::shared_ptr<Http2Session> session_;
  Phase phase_ = Phase::kHead;
  std::optional<Error> refusal_;  // Noted, and yet to be given.

  Request request_;
  size_t head_bytes_ = 0;
  size_t claimed_bytes_ = 0;
  bool is_grpc_ = false;
  bool is_head_ = false;
  bool has_ended_ = false;  // Whether the client has sent all of its request.
  MessageCounter messages_;
  Awaited awaited_ = Awaited::kEnd;
  std::shared_ptr<Pipe> rest_;
  size_t request_bytes_ = 0;  // The part of the hold that the request has, with what is in `rest_`.

  Outbox outbox_;
  Headers trailers_;
  std::function<void()> caught_up_;
  size_t sent_of_slice_ = 0;

  TimePoint started_at_;
  TimePoint moved_at_;  // When bytes last came or went.
  TimePoint deadline_ = kNever;
  TimePoint slice_due_ = kNever;  // Set while the answer has bytes that have not gone.
};

}  // namespace spillway::net
