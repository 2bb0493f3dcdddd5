#pragma once

#include <set>

#include "gateway/backend_call.h"

namespace spillway::gateway {

// A gRPC call whose client goes on sending, such as a stream of Triton's. Clients keep those for hours,
// mostly idle, so the call holds a slot only until its first answer. Then it reports its end, and runs on.
class OpenCall final : public BackendCall {
 public:
  using BackendCall::BackendCall;

  // Reports the end if the client has sent nothing, since no answer is then due.
  void ReleaseIfSilent();
  // The client's messages since this was last asked, other than the first.
  [[nodiscard]] int TakeMessages() const;
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void OnPiece(std::string_view piece) override;
  void OnEnd(Result<net::Response> response) override;
  void OnNotSent() override { has_ended_ = true; }
  void Release();

  bool is_released_ = false;
  bool has_ended_ = false;
};

// The open calls of one gateway.
class OpenCalls {
 public:
  void Add(const std::shared_ptr<OpenCall>& call) { calls_.push_back(call); }
  // Call about once a second. Returns how many messages the clients have sent since the last time.
  int Sweep();
  void ListReplicas(std::set<std::string>& addresses) const;

 private:
  std::vector<std::shared_ptr<OpenCall>> calls_;
};

}  // namespace spillway::gateway
