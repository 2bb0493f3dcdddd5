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
  net::Access access;  // Its URL is empty for a group on nodes.
  Tariff tariff;
  bool sees_credentials = true;
  net::Headers label;  // Names the variant and the tier on each answer.
  std::shared_ptr<BackendMetrics> metrics;
  std::optional<bool> reads_binary;  // Servers do not reliably say, so the first binary request finds out.
  MergeCheck merging;

  std::optional<net::Function> function;
  std::map<std::string, net::HttpClient, std::less<>> replicas;  // By address.

  [[nodiscard]] bool is_endpoint() const { return !access.url.empty(); }

  // Makes a Location that names the back end itself, which is all that it knows of its host, relative.
  void HideAddress(net::Headers& answer) const;

  // Returns nothing if there is no such replica any more, or the endpoint cannot be called.
  std::optional<net::Call> Send(std::string_view address, const net::RequestView& request, Seconds timeout,
                                std::shared_ptr<net::Receiver> receiver);
};

// The destinations of the current plan.
class Destinations {
 public:
  Destinations(net::EventLoop& loop, Metrics& metrics) : loop_(loop), metrics_(metrics) {}

  // The dispatcher may still use the old routes while it takes the new, so they change in two steps.
  void Add(const Routing& routing);
  void KeepOnly(const Routes& routes);

  [[nodiscard]] const std::shared_ptr<Destination>& Named(const std::string& name) const {
    return by_name_.at(name);
  }

  // `routes` with each batch size lowered to what has been shown to be safe.
  [[nodiscard]] Routes WithSafeBatches(Routes routes) const;
  // Whether any back end's answers to such requests cannot be split.
  [[nodiscard]] bool BarMerging(const protocols::Query& query) const;
  void ReportTroubles(Statistics& statistics) const;

 private:
  Destination& Update(const Backend& backend, const net::Access& access);

  net::EventLoop& loop_;
  Metrics& metrics_;
  std::map<std::string, std::shared_ptr<Destination>> by_name_;
};

}  // namespace spillway::gateway
