#include "lib/kube/events.h"

#include <spdlog/spdlog.h>

#include "lib/kube/clock.h"

namespace spillway::kube {
namespace {

constexpr Resource kEvents{.api_version = "events.k8s.io/v1", .plural = "events"};
constexpr Seconds kRepeatInterval = 10min;
constexpr Seconds kEventLifetime = 1h;  // The API server's default.
// Leaves room in the API's 1024 bytes for a character that is cut in two, and so replaced.
constexpr size_t kMaxNoteBytes = 1020;

}  // namespace

void Events::Record(const Subject& subject, const Event& event, TimePoint now) {
  const std::string key =
      std::format("{} {} {} {}", subject.kind, Key(subject.ns, subject.name), subject.uid, event.reason);
  const std::optional<Series> series = Count(key, subject, event, now);
  if (!series) return;
  const Result<Json> written = Write(subject, event, *series);
  if (written.ok()) return;
  spdlog::warn("cannot record {} for {}: {}", event.reason, Key(subject.ns, subject.name),
               written.error().message);
  const std::scoped_lock lock(mutex_);
  series_.erase(key);
}

// Returns the series if it is time to write it.
std::optional<Events::Series> Events::Count(const std::string& key, const Subject& subject,
                                            const Event& event, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (now - pruned_ >= kRepeatInterval) {
    std::erase_if(series_, [&](const auto& entry) { return now - entry.second.written > kEventLifetime; });
    pruned_ = now;
  }
  Series& series = series_[key];
  if (series.count == 0 || series.note != event.note) {
    const std::string suffix = Fingerprint({key, event.note, instance_, FormatMicroTime(now)});
    series = {.name = std::format("{}.{}", subject.name, suffix), .note = event.note};
  }
  if (++series.count > 1 && now - series.written < kRepeatInterval) return std::nullopt;
  series.written = now;
  return series;
}

Result<Json> Events::Write(const Subject& subject, const Event& event, const Series& series) {
  // Events about an object that has no namespace go in the default one.
  const std::string ns = subject.ns.empty() ? "default" : subject.ns;
  const std::string time = FormatMicroTime(series.written);
  Json object = Json::object();
  if (series.count > 1) {
    object["series"] = {{"count", series.count}, {"lastObservedTime", time}};
    Result<Json> patched = client_.MergePatch(kEvents.Path(ns, series.name), object);
    if (patched.ok() || patched.error().code != kNotFound) return patched;
  }
  object.update({{"metadata", {{"name", series.name}}},
                 {"eventTime", time},
                 {"reportingController", "spillway.dev/operator"},
                 {"reportingInstance", instance_},
                 {"action", "Reconcile"},
                 {"type", event.warning ? "Warning" : "Normal"},
                 {"reason", event.reason},
                 {"note", event.note.substr(0, kMaxNoteBytes)},
                 {"regarding",
                  {{"apiVersion", subject.api_version},
                   {"kind", subject.kind},
                   {"namespace", subject.ns},
                   {"name", subject.name},
                   {"uid", subject.uid}}}});
  return client_.Create(kEvents.Collection(ns), object);
}

}  // namespace spillway::kube
