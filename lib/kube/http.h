#pragma once

// A thin wrapper of cpp-httplib. Only http.cc includes that library, since it is slow to compile.

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "lib/api/result.h"
#include "lib/api/units.h"

namespace spillway::kube {

// A server, and how to trust it and be trusted by it. Certificates and keys are PEM text.
struct Peer {
  std::string url;        // May end in a path, which then precedes every request's.
  std::string authority;  // The CA certificates to trust. Empty for the system's.
  std::string tls_server_name;
  bool insecure = false;
  std::string proxy_url;
  std::string client_certificate;
  std::string client_key;

  bool operator==(const Peer&) const = default;
};

struct HttpRequest {
  std::string method = "GET";
  std::string path;  // With its query, already escaped.
  std::string content_type;
  std::string body;
  std::string bearer_token;
  // Bounds the whole exchange or, with `on_data`, each silence.
  Seconds timeout = 30s;
  std::stop_token stop;  // Requesting a stop ends the exchange at once.
  // If set, takes a successful reply's body as it arrives. Returning false ends the exchange.
  std::function<bool(std::string_view)> on_data;
};

struct HttpReply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::string retry_after;
};

// One connection that is opened when needed and then kept. For one thread at a time.
class HttpConnection {
 public:
  static Result<std::unique_ptr<HttpConnection>> To(const Peer& peer);
  virtual ~HttpConnection() = default;

  // Fails only if no whole reply came. A reply of any status is a success.
  virtual Result<HttpReply> Send(const HttpRequest& request) = 0;
};

// Answers GET requests on a few threads of its own, until it is destroyed.
class HttpServer {
 public:
  using Query = std::multimap<std::string, std::string>;
  using Handler = std::function<HttpReply(const Query&)>;
  using Routes = std::map<std::string, Handler>;  // By exact path.

  // Binds only `address`. Port 0 takes any free one.
  static Result<std::unique_ptr<HttpServer>> Start(const std::string& address, int port,
                                                   const Routes& routes);
  virtual ~HttpServer() = default;

  [[nodiscard]] virtual int port() const = 0;
};

}  // namespace spillway::kube
