#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "gateway/merge_check.h"
#include "gateway/metrics.h"
#include "gateway/routing.h"
#include "lib/api/plan.h"
#include "lib/net/serverless/function.h"

namespace spillway::gateway {

// A back end of the plan, with its connections and what has been learnt of its server.
struct Destination {
  Backend backend;
  net::Access access;  // How to call an endpoint. The URL is empty for a group on nodes.
  Wires wires = Wires::kRest;
  Tariff tariff;
  Labels adapters;               // See Endpoint::adapters.
  bool sees_credentials = true;  // Whether clients' credentials are passed on to the back end.
  net::Headers label;            // Names the variant, the revision and the tier on each answer.
  std::shared_ptr<BackendMetrics> metrics;
  // Whether the server accepts binary tensors. Servers do not reliably say, so this is unset until a binary
  // request finds out.
  std::optional<bool> reads_binary;
  MergeCheck merging;
  // The most bytes of requests to merge, for a while after the server has refused a gRPC message for its
  // size.
  double max_call_bytes = kUnlimited;
  TimePoint max_call_bytes_until;
  ServerLimits limits;  // What a replica of a language model has said of its room.

  std::optional<net::Function> function;                           // Set for an endpoint that can be called.
  std::map<std::string, net::HttpClient, std::less<>> replicas;    // By address.
  std::map<std::string, net::HttpClient, std::less<>> grpc_ports;  // By the same, where that is another port.
  int grpc_port = 0;

  [[nodiscard]] bool is_endpoint() const { return !access.url.empty(); }

  // Whether `exchange` is sent by gRPC. A request keeps to the way that it came by, if the server has that.
  [[nodiscard]] bool TakesByGrpc(const Exchange& exchange) const {
    return exchange.is_grpc() ? Overlap(wires, Wires::kGrpc) : wires == Wires::kGrpc;
  }
  // A request that a server of `protocol` answers once its model is loaded.
  [[nodiscard]] net::Request ReadyRequest(const protocols::Protocol& protocol) const;

  // Rewrites a Location or Content-Location header that names the back end's own host as a relative one.
  void HideAddress(net::Headers& answer) const;

  // Returns nothing if there is no such replica any more, or the endpoint cannot be called.
  std::optional<net::Call> Send(std::string_view address, const net::RequestView& request, Seconds timeout,
                                std::shared_ptr<net::Receiver> receiver);
};

// The destinations of the current plan.
class Destinations {
 public:
  Destinations(net::EventLoop& loop, Metrics& metrics) : loop_(loop), metrics_(metrics) {}
  Destinations(const Destinations&) = delete;
  Destinations& operator=(const Destinations&) = delete;
  ~Destinations();

  // Call Add before giving the dispatcher new routes, and KeepOnly after. The dispatcher may still use the
  // old destinations while it takes the new routes.
  void Add(const Routing& routing);
  void KeepOnly(const Routes& routes);

  [[nodiscard]] const std::shared_ptr<Destination>& Named(const std::string& name) const {
    return by_name_.at(name);
  }

  // `routes` with each batch size lowered to what has been shown to be safe, and with the servers' own
  // limits.
  [[nodiscard]] Routes WithWhatIsKnown(Routes routes) const;
  // Whether requests like `query` must go alone, because some back end's answers to them cannot be split.
  [[nodiscard]] bool BarMerging(const protocols::Query& query) const;
  // The least of the destinations' `max_call_bytes` that still hold.
  [[nodiscard]] double MaxCallBytes(TimePoint now) const;
  void ReportTroubles(Statistics& statistics) const;

 private:
  Destination& Update(const Backend& backend, const net::Access& access);

  net::EventLoop& loop_;
  Metrics& metrics_;
  std::map<std::string, std::shared_ptr<Destination>> by_name_;
};

}  // namespace spillway::gateway
