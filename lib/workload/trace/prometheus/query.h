#pragma once

#include "lib/net/http_message.h"
#include "lib/workload/trace/series.h"

namespace spillway {

// What to ask of a server with Prometheus' query API.
struct PrometheusQuery {
  std::string url;
  std::string query;
  net::Headers headers;
  Seconds range = 24h;
  std::optional<TimePoint> until;  // The default is the last whole step before now.
  // A step that is shorter than the time between scrapes makes bursts out of a counter, and Prometheus
  // scrapes every minute unless it is told otherwise.
  Seconds step = 1min;
};

// Asks for the whole range, in as many pages as that takes. No error shows a header or the URL's query.
Result<Series> FetchSeries(const PrometheusQuery& query, const TraceOptions& options);

}  // namespace spillway
