#pragma once

#include "lib/net/http_client.h"

namespace spillway::net {

// The part of an HttpClient that makes gRPC calls. They share one connection, or more if the server limits
// the calls on each. A call that the server refuses unrun, as it does after GOAWAY, is sent again.
class GrpcClient {
 public:
  struct Pool;

  GrpcClient(EventLoop& loop, const Url& url, const ClientOptions& options);
  GrpcClient(const GrpcClient&) = delete;
  GrpcClient& operator=(const GrpcClient&) = delete;
  ~GrpcClient();

  Call Send(const RequestView& request, Seconds timeout, std::shared_ptr<Receiver> receiver);

 private:
  std::shared_ptr<Pool> pool_;
};

}  // namespace spillway::net
