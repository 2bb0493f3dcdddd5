#pragma once

#include <functional>

#include "gateway/destination.h"
#include "gateway/dispatch/lane.h"
#include "gateway/relay.h"

namespace spillway::gateway {

inline bool IsSuccess(int status) { return status >= 200 && status < 300; }
inline bool Denies(int status) { return status == 401 || status == 403; }

// One call to a back end. The client requests that it carries are its members. It merges their bodies, and
// leaves in each member's `reply` its own part of the answer, or the error to return if it is not retried.
class BackendCall : public Relay, public std::enable_shared_from_this<BackendCall> {
 public:
  // What to send, and where.
  struct Order {
    std::shared_ptr<Destination> destination;
    std::string address;  // The replica's, if the destination is a group.
    std::string client_model;
    Exchanges members;  // At least one.
    Seconds timeout{kUnlimited};
    // If true, the call is not resent when it meets a connection that was closing.
    bool is_retry = false;
    // True for a merge check, whose answer goes to no client and so is split whatever it holds.
    bool is_check = false;
    Seconds objective{kUnlimited};  // A client that gives up after this long has been failed by the server.
  };
  // How the call ended.
  struct Report {
    Outcome outcome = Outcome::kAnswered;
    std::string problem;  // For the log: what went wrong, unless the request was at fault.
    Usage usage;
    int status = 0;  // The server's own HTTP status, or 0 if it did not answer.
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

 protected:
  void OnPiece(std::string_view piece) override;
  [[nodiscard]] virtual protocols::Translation Translation() const;
  [[nodiscard]] virtual Usage UsageOf(Outcome outcome) const;
  // Whether the call is stopped when its client leaves, even if the answer has not begun.
  [[nodiscard]] virtual bool EndsWithItsClient() const;
  void OnEnd(Result<net::Response> response) override;
  virtual void OnNotSent() {}

  // Begins to pass the answer on to the client.
  void BeginStream(int status, const net::Headers& headers);
  // Each of these ends the call.
  void OnNoAnswer(const Error& error);
  void Deliver(net::Response response);
  void FailAll(Outcome outcome, const Error& error, std::string_view problem);
  void Finish(Outcome outcome, std::string_view problem = "");

  void NoteStatus(int status) { status_ = status; }
  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] Exchange& First() const { return *order_.members.front(); }
  [[nodiscard]] TimePoint Now() const { return loop_.Now(); }

 private:
  Result<> Send();
  void FailUnsent(const Error& error);
  Result<> Compose();
  void RenameInMessages();
  [[nodiscard]] net::Carriage Carriage() const;
  [[nodiscard]] net::Headers RequestHeaders(std::optional<size_t> json_length) const;

  bool OnHead(int status, const net::Headers& headers, bool sized) override;
  [[nodiscard]] Outcome OutcomeOf(const net::Response& response) const;
  bool RetriesAsJson(int status);
  [[nodiscard]] std::string EndpointsFault(const net::Response& response) const;
  Result<> DeliverWhole(net::Response response);
  bool LearnsSizeLimit(const net::Response& response);
  Result<> DeliverParts(const net::Response& response);

  [[nodiscard]] bool IsShared() const { return order_.members.size() > 1; }

  net::EventLoop& loop_;
  Order order_;
  Done done_;
  TimePoint started_;
  // The members' queries, if there is more than one member.
  std::vector<const protocols::Query*> queries_;
  bool over_grpc_ = false;
  bool as_json_ = false;  // Whether binary tensors are translated to JSON for the server.
  int status_ = 0;
  std::function<std::string(std::string_view)> rename_;  // Set if a streamed answer names the model wrongly.
  // The body to send. Empty if the client's own body is sent unchanged.
  std::optional<protocols::Body> body_;
};

}  // namespace spillway::gateway
