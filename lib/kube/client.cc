#include "lib/kube/client.h"

#include <charconv>

#include "lib/kube/clock.h"

namespace spillway::kube {
namespace {

constexpr int kUnauthorized = 401;
constexpr int kTooManyRequests = 429;
constexpr int kMaxAttempts = 10;
constexpr size_t kMaxIdleConnections = 16;
constexpr const char* kJson = "application/json";

std::optional<Seconds> RetryAfter(const HttpReply& reply) {
  if (reply.status != kTooManyRequests && reply.status < 500) return std::nullopt;
  const std::string_view text = reply.retry_after;
  unsigned seconds = 0;
  if (std::from_chars(text.begin(), text.end(), seconds).ec != std::errc()) return std::nullopt;
  return Seconds(seconds);
}

Result<Json> Interpret(const HttpRequest& request, const HttpReply& reply) {
  const bool succeeded = reply.status >= 200 && reply.status < 300;
  if (succeeded && request.on_data) return Json();
  Json body = Json::parse(reply.body, nullptr, false);
  if (succeeded && body.is_object()) return body;
  std::string message = TextAt(body, "/message");
  if (message.empty()) {
    message = std::format("{} {}: HTTP {}{}", request.method, request.path, reply.status,
                          succeeded ? " without a JSON object" : "");
  }
  return Error{.message = message, .code = reply.status};
}

// Whether `text` is safe as one segment of a path. The server unescapes a path before it splits it, so
// escaping cannot make a slash or a leading dot safe.
bool IsSegment(std::string_view text) {
  return text.find('/') == std::string_view::npos && !text.starts_with('.');
}

}  // namespace

Result<Json> Client::Get(const std::string& path) { return Send({.path = path}); }

Result<Json> Client::List(const std::string& collection) {
  Json items = Json::array();
  const Result<std::string> listed =
      ForEach(collection, [&](Json& item) { items.push_back(std::move(item)); });
  if (!listed.ok()) return listed.error();
  return items;
}

Result<Json> Client::Create(const std::string& collection, const Json& object) {
  return Send({.method = "POST", .path = collection, .content_type = kJson, .body = Dump(object)});
}

Result<Json> Client::Apply(const std::string& path, const Json& object) {
  return Send({.method = "PATCH",
               .path = WithQuery(WithQuery(path, "fieldManager", "spillway"), "force", "true"),
               .content_type = "application/apply-patch+yaml",
               .body = Dump(object)});
}

Result<Json> Client::MergePatch(const std::string& path, const Json& patch) {
  return Send(
      {.method = "PATCH", .path = path, .content_type = "application/merge-patch+json", .body = Dump(patch)});
}

Result<Json> Client::Delete(const std::string& path) {
  // Without a name, this would delete the whole collection.
  if (path.ends_with('/')) return Fail("DELETE {}: names no object", path);
  return Send({.method = "DELETE", .path = WithQuery(path, "propagationPolicy", "Background")});
}

Result<std::string> Client::PathOf(const std::string& api_version, const std::string& kind,
                                   std::string_view ns, std::string_view name) {
  if (name.empty() || !IsSegment(name) || !IsSegment(ns))
    return Fail("\"{}\" is not an object's name", Key(ns, name));
  const Result<Discovered> found = Discover(api_version, kind);
  if (!found.ok()) return found.error();
  if (found->namespaced && ns.empty()) return Fail("{} {} needs a namespace", kind, name);
  return Resource{.api_version = api_version, .plural = found->plural}.Path(found->namespaced ? ns : "",
                                                                            name);
}

Result<std::string> Client::ForEach(const std::string& collection, const std::function<void(Json&)>& visit,
                                    const std::stop_token& stop) {
  const std::string first = WithQuery(collection, "limit", "500");
  for (std::string path = first;;) {
    Result<Json> page = Send({.path = path, .stop = stop});
    if (!page.ok()) return page.error();
    // Taking some other reply for an empty list would make every object seem deleted.
    if (!page->contains("items")) return Fail("GET {}: the reply is not a list", collection);
    for (Json& item : (*page)["items"]) visit(item);
    const std::string next = TextAt(*page, "/metadata/continue");
    if (next.empty()) return TextAt(*page, "/metadata/resourceVersion");
    path = WithQuery(first, "continue", next);
  }
}

Result<Json> Client::Send(HttpRequest request) {
  const TimePoint deadline = SteadyNow() + request.timeout;
  bool refreshed = false;
  for (int attempt = 1;; ++attempt) {
    const Result<Credentials::Current> credentials = credentials_.Get(std::chrono::system_clock::now());
    if (!credentials.ok()) return credentials.error();
    request.bearer_token = credentials->token;
    if (request.method != "GET" && may_write_ && !may_write_())
      return Error{.message = "this process may no longer write", .code = kConflict};
    const Result<HttpReply> reply = Exchange(credentials->server, request);
    if (!reply.ok()) return reply.error();

    std::optional<Seconds> wait = RetryAfter(*reply);
    if (reply->status == kUnauthorized && !std::exchange(refreshed, true)) {
      credentials_.Reject(*credentials);
      wait = 0s;
    }
    const Seconds left = deadline - SteadyNow();
    if (!wait || *wait >= left || attempt == kMaxAttempts || !Sleep(*wait, request.stop)) {
      return Interpret(request, *reply);
    }
    if (!request.on_data) request.timeout = left - *wait;
  }
}

Result<HttpReply> Client::Exchange(const Peer& server, const HttpRequest& request) {
  Result<std::unique_ptr<HttpConnection>> connection;
  {
    const std::scoped_lock lock(mutex_);
    if (idle_peer_ != server) {
      idle_.clear();
      idle_peer_ = server;
    }
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (!*connection) connection = HttpConnection::To(server);
  if (!connection.ok()) return connection.error();

  Result<HttpReply> reply = (*connection)->Send(request);
  const std::scoped_lock lock(mutex_);
  if (reply.ok() && idle_peer_ == server && idle_.size() < kMaxIdleConnections)
    idle_.push_back(*std::move(connection));
  return reply;
}

Result<Client::Discovered> Client::Discover(const std::string& api_version, const std::string& kind) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = discovered_.find({api_version, kind}); known != discovered_.end())
      return known->second;
  }
  const Result<Json> group = Get(GroupPath(api_version));
  if (!group.ok() && group.error().code != kNotFound) return group.error();
  for (const Json& resource : group.ok() ? At(*group, "/resources") : Json()) {
    const std::string plural = TextAt(resource, "/name");
    if (TextAt(resource, "/kind") != kind || !IsSegment(plural)) continue;
    const std::scoped_lock lock(mutex_);
    return discovered_[{api_version, kind}] = {.plural = plural,
                                               .namespaced = At(resource, "/namespaced") == true};
  }
  return Error{.message = std::format("the cluster has no kind {} in {}", kind, api_version),
               .code = kNotFound};
}

}  // namespace spillway::kube
