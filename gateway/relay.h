#pragma once

#include "gateway/exchange.h"
#include "lib/net/http_client.h"

namespace spillway::gateway {

// A call whose answer may pass to one client piece by piece. It pauses when that client is too far behind.
// An answer that is taken whole counts against the gateway's buffers as it arrives.
class Relay : public net::Receiver {
 public:
  // The code of a call's Error if the gateway had no room for it.
  static constexpr int kNoRoom = 507;

  explicit Relay(std::shared_ptr<net::Buffers> buffers) : hold_(std::move(buffers)) {}

  // Cancels the call, which then ends with `why` unless it has ended already. The caller must hold a
  // reference to this object.
  void Stop(Error why = {.message = "the call was stopped", .code = net::kBroken});

  [[nodiscard]] bool streaming() const { return client_ != nullptr; }
  [[nodiscard]] bool paused() const { return paused_; }
  [[nodiscard]] size_t received_bytes() const { return received_bytes_; }

 protected:
  void Track(net::Call call) {
    call_ = std::move(call);
    is_done_ = false;
  }
  // Begins to stream the answer to the client of `exchange`, which must outlive this object.
  void StartStream(Exchange& exchange, int status, const net::Headers& headers);
  void OnPiece(std::string_view piece) override;
  // Counts a copy of the request against the buffers. Returns false if there is no room.
  [[nodiscard]] bool HoldRequest(size_t bytes) { return hold_.TrySet(request_bytes_ = bytes); }

 private:
  void OnBuffered(size_t bytes) final;
  void OnDone(Result<net::Response> response) final;
  // Called when the whole answer has come, while more can still be streamed.
  virtual void BeforeEnd() {}
  // Called once. A stream has been ended or cut by then.
  virtual void OnEnd(Result<net::Response> response) = 0;

  net::Call call_;
  Exchange* client_ = nullptr;
  size_t received_bytes_ = 0;
  size_t request_bytes_ = 0;
  net::Hold hold_;
  bool paused_ = false;
  bool is_done_ = false;
};

}  // namespace spillway::gateway
