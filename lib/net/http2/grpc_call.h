#pragma once

#include "lib/net/http2/session.h"
#include "lib/net/http_client.h"
#include "lib/net/pipe.h"

namespace spillway::net {

// One gRPC call, from the client's side.
class GrpcCall final : public Http2Stream, public Call::Control {
 public:
  // What a call needs of the client that made it.
  class Origin {
   public:
    Origin(EventLoop& event_loop, const Url& url, const ClientOptions& client_options)
        : loop(event_loop), tls(url.tls), authority(url.Authority()), options(client_options) {}
    virtual ~Origin() = default;

    // Starts `call` on a connection, once there is one.
    virtual void Place(std::shared_ptr<GrpcCall> call) = 0;

    EventLoop& loop;
    bool tls;
    std::string authority;
    ClientOptions options;
  };

  GrpcCall(std::shared_ptr<Origin> origin, const RequestView& request, Seconds timeout,
           std::shared_ptr<Receiver> receiver);

  void Start(Http2Session& session);
  // Ends the call with an error. `why` follows the server's address.
  void Fail(std::string_view why, int code);
  void Fail(Error error);

  [[nodiscard]] bool is_over() const { return is_over_; }
  [[nodiscard]] TimePoint started_at() const { return started_at_; }
  [[nodiscard]] TimePoint due() const override { return is_over_ || is_paused_ ? kNever : due_; }

 private:
  void Cancel() override;
  void Pause() override { is_paused_ = true; }
  void Resume() override;

  void NoteField(std::string_view name, std::string_view value) override;
  void NoteData(std::string_view piece) override;
  void NoteFrame(bool is_last) override;
  void NoteFrameSent(bool is_last) override;
  void Settle() override;
  Unsent Peek() override;
  void NoteDataSent(size_t bytes) override { unsent_.remove_prefix(bytes); }
  void OnDue() override { Fail("timed out", kTimedOut); }

  [[nodiscard]] bool IsOnSession() const { return session_ != nullptr && !closed_with(); }
  void PassOn();
  void Complete();
  void OnClosedEarly();
  [[nodiscard]] std::shared_ptr<GrpcCall> Self() { return {shared_from_this(), this}; }

  std::shared_ptr<Origin> origin_;
  std::shared_ptr<Receiver> receiver_;  // Kept while the stream is open, since it owns the body.
  Http2Session* session_ = nullptr;     // Valid until the stream closes.

  std::string target_;
  std::string headers_;
  std::string_view body_;
  Carriage carriage_;
  std::string_view unsent_;  // Of `body_`, and then of each `piece_`.
  Pipe::Piece piece_;

  bool is_sent_ = false;  // Whether its head has gone.
  bool has_sent_all_ = false;
  int refusals_ = 0;

  Seconds timeout_;
  TimePoint started_at_;
  TimePoint due_;

  Response response_;
  size_t head_bytes_ = 0;
  size_t unconsumed_ = 0;
  bool has_head_ = false;
  bool has_told_head_ = false;
  bool is_streaming_ = false;
  bool is_paused_ = false;
  bool has_ended_ = false;  // Whether the server has sent all of its answer.
  bool is_over_ = false;    // Whether the receiver has heard the last of it.
};

}  // namespace spillway::net
