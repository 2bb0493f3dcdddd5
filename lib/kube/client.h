#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lib/api/json.h"
#include "lib/kube/config.h"
#include "lib/kube/credentials.h"
#include "lib/kube/paths.h"

namespace spillway::kube {

inline constexpr int kNotFound = 404;
inline constexpr int kConflict = 409;
inline constexpr int kGone = 410;

// The outcome of a write that has nothing left to do if its object is gone.
inline Result<> UnlessGone(const Result<Json>& reply) {
  return reply.ok() || reply.error().code == kNotFound ? Result<>() : reply.error();
}

// Calls the Kubernetes API, from any number of threads. A refusal is an Error with the server's own message
// and the HTTP status as its code; the code is 0 if no reply came. Within its 30 s, a call waits as
// Retry-After asks, and tries once more with fresh credentials after a 401.
//
//   const Result<Config> config = LoadConfig();
//   Client client(*config);
//   client.MergePatch(kInferenceServices.Path(ns, name) + "/status", {{"status", status}});
class Client {
 public:
  // If `may_write` is set, it is called just before each attempt at anything but a GET. If it returns false,
  // the call fails as a conflict without being sent.
  explicit Client(Config config, std::function<bool()> may_write = nullptr)
      : credentials_(std::move(config)), may_write_(std::move(may_write)) {}

  virtual ~Client() = default;

  Result<Json> Get(const std::string& path);
  // Returns the items of all the collection's pages, as one array.
  Result<Json> List(const std::string& collection);
  Result<Json> Create(const std::string& collection, const Json& object);
  // Server-side apply as the manager "spillway", taking over any field that another manager holds.
  Result<Json> Apply(const std::string& path, const Json& object);
  Result<Json> MergePatch(const std::string& path, const Json& patch);
  // Deletes an object. Its dependents are removed in the background.
  Result<Json> Delete(const std::string& path);

  // The path of an object of any kind. Asks the server for the kind's plural name, and remembers the answer.
  Result<std::string> PathOf(const std::string& api_version, const std::string& kind, std::string_view ns,
                             std::string_view name);

  // Passes each item to `visit`, holding one page at a time. Returns the list's resource version.
  Result<std::string> ForEach(const std::string& collection, const std::function<void(Json&)>& visit,
                              const std::stop_token& stop = {});
  // Sends any request. If the request has `on_data`, the returned value is null. All the methods above go
  // through this one, so a test can override it to stand in for the server.
  virtual Result<Json> Send(HttpRequest request);

 private:
  // What the API's discovery says of one kind.
  struct Discovered {
    std::string plural;
    bool namespaced = false;
  };

  Result<HttpReply> Exchange(const Peer& server, const HttpRequest& request);
  Result<Discovered> Discover(const std::string& api_version, const std::string& kind);

  Credentials credentials_;
  const std::function<bool()> may_write_;
  std::mutex mutex_;
  Peer idle_peer_;  // What the idle connections were made with.
  std::vector<std::unique_ptr<HttpConnection>> idle_;
  std::map<std::pair<std::string, std::string>, Discovered> discovered_;
};

}  // namespace spillway::kube
