#pragma once

#include <functional>

#include "gateway/destination.h"
#include "gateway/dispatch/lane.h"
#include "gateway/relay.h"
#include "lib/protocols/stream_renamer.h"

namespace spillway::gateway {

// One call to a back end. It merges its members' requests, and leaves in each member's `reply` its own part
// of the answer, or the error to give it if it is not to be tried again.
class BackendCall final : public Relay, public std::enable_shared_from_this<BackendCall> {
 public:
  struct Order {
    std::shared_ptr<Destination> destination;
    std::string address;  // The replica's, if the destination is a group.
    std::string client_model;
    Exchanges members;  // At least one.
    Seconds timeout{kUnlimited};
    bool is_retry = false;  // It is not sent once more for a connection that was closing.
    bool is_check = false;  // Its answer goes to no client, so it is split whatever it holds.
  };
  struct Report {
    Outcome outcome = Outcome::kAnswered;
    std::string problem;  // What went wrong, for the log, if that is no fault of the request.
    size_t answer_bytes = 0;
    int status = 0;  // The server's own, if it answered.
  };
  using Done = std::function<void(const Report& report)>;

  BackendCall(net::EventLoop& loop, std::shared_ptr<net::Buffers> buffers, Order order, Done done)
      : Relay(std::move(buffers)),
        loop_(loop),
        order_(std::move(order)),
        done_(std::move(done)),
        started_(loop.Now()) {}

  // Calls `done` exactly once, and never before returning.
  void Start();
  [[nodiscard]] const Order& order() const { return order_; }

 private:
  Result<> Send();
  Result<> Compose();
  [[nodiscard]] net::Headers RequestHeaders(std::optional<size_t> json_length) const;

  bool OnHead(int status, const net::Headers& headers, bool sized) override;
  void OnPiece(std::string_view piece) override;
  void OnEnd(Result<net::Response> response) override;
  void OnNoAnswer(const Error& error);
  [[nodiscard]] Outcome OutcomeOf(const net::Response& response) const;
  bool RetriesAsJson(int status);
  [[nodiscard]] std::string EndpointsFault(const net::Response& response) const;
  void Deliver(net::Response response);
  void DeliverWhole(net::Response response);
  Result<> DeliverParts(const net::Response& response);
  void FailAll(Outcome outcome, const Error& error, std::string_view problem);
  void Finish(Outcome outcome, std::string_view problem = "");

  [[nodiscard]] Exchange& First() const { return *order_.members.front(); }
  [[nodiscard]] bool IsShared() const { return order_.members.size() > 1; }
  [[nodiscard]] protocols::Translation Translation() const;

  net::EventLoop& loop_;
  Order order_;
  Done done_;
  TimePoint started_;
  std::vector<const protocols::Query*> queries_;  // Of a shared call.
  bool as_json_ = false;                          // Binary tensors are translated.
  int status_ = 0;
  std::optional<protocols::StreamRenamer> renamer_;
  std::optional<protocols::Body> body_;  // Unless the client's own is sent.
};

}  // namespace spillway::gateway
