#include "lib/kube/reflector.h"

#include <spdlog/spdlog.h>

#include <random>

#include "lib/kube/clock.h"

namespace spillway::kube {
namespace {

constexpr size_t kMaxEventBytes = size_t{16} << 20;
// A watch that lasted this long was healthy, however it ended. Failing to connect takes less.
constexpr Seconds kHealthyWatch = 20s;

class Reflector {
 public:
  Reflector(Client& client, const std::string& collection, const Mirror& mirror, const WatchTiming& timing,
            Doubt& doubt, const std::stop_token& stop)
      : client_(client),
        collection_(collection),
        mirror_(mirror),
        timing_(timing),
        doubt_(doubt),
        stop_(stop) {}

  void Run() {
    Seconds backoff = timing_.first_backoff;
    while (!stop_.stop_requested()) {
      const TimePoint start = SteadyNow();
      Result<> outcome = version_.empty() ? List() : Result<>();
      const std::string watched_from = version_;
      std::stop_source attempt = doubt_.Expect(above_doubt_);
      const std::stop_callback on_stop(stop_, [&] { attempt.request_stop(); });
      if (outcome.ok()) outcome = Watch(attempt.get_token());
      if (stop_.stop_requested()) return;

      const bool progressed = version_ != watched_from;
      const bool lasted = !watched_from.empty() && SteadyNow() - start >= kHealthyWatch;
      if (progressed || lasted) backoff = timing_.first_backoff;
      // Each attempt that brings no news doubles the time for which a Doubt is ignored, so that a slow server
      // gets time to answer.
      above_doubt_ = progressed ? timing_.above_doubt : std::min(2 * above_doubt_, timing_.max_backoff);
      if (!outcome.ok() && outcome.error().code == kGone) {
        version_.clear();
      } else if (!outcome.ok() && !lasted && !attempt.stop_requested()) {
        spdlog::warn("cannot watch {}: {}", collection_, outcome.error().message);
      }
      if (lasted) continue;
      // The jitter keeps a cluster's gateways from all coming back in the same instant.
      Sleep(backoff * std::uniform_real_distribution(0.5, 1.0)(random_), attempt.get_token());
      backoff = std::min(backoff * 2, timing_.max_backoff);
    }
  }

 private:
  Result<> List() {
    std::set<std::string> keys;
    const auto visit = [&](const Json& object) { Put(*keys.insert(KeyOf(object)).first, object); };
    const Result<std::string> version = client_.ForEach(collection_, visit, stop_);
    if (!version.ok()) return version.error();
    version_ = *version;
    mirror_.listed(keys);
    return {};
  }

  Result<> Watch(const std::stop_token& stop) {
    std::string path = WithQuery(WithQuery(collection_, "watch", "1"), "allowWatchBookmarks", "true");
    path = WithQuery(path, "resourceVersion", version_);
    path =
        WithQuery(path, "timeoutSeconds", std::to_string(std::uniform_int_distribution(300, 600)(random_)));
    std::string unread;
    Result<> handled;
    const auto on_data = [&](std::string_view data) {
      handled = HandleLines(unread, data);
      return handled.ok();
    };
    const Result<Json> ended =
        client_.Send({.path = path, .timeout = timing_.max_silence, .stop = stop, .on_data = on_data});
    if (!handled.ok() || ended.ok()) return handled;
    return ended.error();
  }

  // Events are lines, and a piece of the stream may end anywhere in one.
  Result<> HandleLines(std::string& unread, std::string_view data) {
    for (size_t end = data.find('\n'); end != std::string_view::npos; end = data.find('\n')) {
      const Json event = Json::parse(unread.append(data.substr(0, end)), nullptr, false);
      unread.clear();
      data.remove_prefix(end + 1);
      if (const Result<> handled = Handle(event); !handled.ok()) return handled.error();
    }
    if (unread.append(data).size() > kMaxEventBytes) return Unreadable();
    return {};
  }

  Result<> Handle(const Json& event) {
    const std::string type = TextAt(event, "/type");
    const Json& object = At(event, "/object");
    if (type == "ERROR") {
      const Error error{.message = TextAt(object, "/message"),
                        .code = static_cast<int>(NumberAt(object, "/code"))};
      // A server that was restored from a backup may never reach our version.
      if (TextAt(object, "/details/causes/0/reason") == "ResourceVersionTooLarge") version_.clear();
      return error;
    }
    const std::string version = TextAt(object, "/metadata/resourceVersion");
    if (version.empty()) return Unreadable();
    if (type == "ADDED" || type == "MODIFIED") Put(KeyOf(object), object);
    if (type == "DELETED") mirror_.erase(KeyOf(object));
    version_ = version;
    return {};
  }

  // The code kGone forces a new list, since resuming the watch would only meet the same event again.
  static Error Unreadable() { return {.message = "an event cannot be read", .code = kGone}; }

  void Put(const std::string& key, const Json& object) {
    try {
      mirror_.put(key, object);
    } catch (const std::exception& error) {
      spdlog::error("cannot read {} of {}: {}", key, collection_, error.what());
    }
  }

  Client& client_;
  const std::string& collection_;
  const Mirror& mirror_;
  const WatchTiming& timing_;
  Doubt& doubt_;
  const std::stop_token& stop_;
  Seconds above_doubt_ = timing_.above_doubt;
  std::string version_;  // Empty when a list is needed.
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace

void Doubt::Raise() {
  const std::scoped_lock lock(mutex_);
  if (SteadyNow() >= heeded_from_) source_.request_stop();
}

std::stop_source Doubt::Expect(Seconds quiet_for) {
  const std::scoped_lock lock(mutex_);
  heeded_from_ = SteadyNow() + quiet_for;
  return source_ = {};
}

void Reflect(Client& client, const std::string& collection, const Mirror& mirror, const WatchTiming& timing,
             Doubt& doubt, const std::stop_token& stop) {
  Reflector(client, collection, mirror, timing, doubt, stop).Run();
}

}  // namespace spillway::kube
