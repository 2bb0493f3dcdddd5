#include "controllers/service/history_object.h"

#include "lib/api/fields.h"
#include "lib/kube/clock.h"
#include "lib/text/encodings.h"

namespace spillway {
namespace {

using Packed = TrafficHistory::Packed;

constexpr int kFormatVersion = 1;
constexpr Range kAmount{.max = 1e18};

std::string TimeOf(Seconds since_epoch) { return kube::FormatTime(TimePoint(since_epoch)); }
double Rounded(double amount) { return std::round(amount * 1e6) / 1e6; }

Json SpecOf(const TrafficHistory& history) {
  std::string bytes;
  for (const Packed& minute : history.packed()) bytes.append(minute.begin(), minute.end());
  Json hours = Json::array();
  for (const auto& [number, misses, node_cost, calls_cost] : history.hours()) {
    hours.push_back({{"from", TimeOf(1h * number)},
                     {"requests", misses.requests},
                     {"missed", misses.missed},
                     {"late", misses.late},
                     {"nodeCost", Rounded(node_cost)},
                     {"callsCost", Rounded(calls_cost)}});
  }
  return {{"version", kFormatVersion},
          {"from", TimeOf(1min * history.first())},
          {"until", TimeOf(1min * history.end())},
          {"minutes", EncodeBase64(bytes)},
          {"observedUntil", TimeOf(1s * history.observed_until())},
          {"hours", std::move(hours)}};
}

// Reads a time as a Unix second, which is zero if the field is absent.
int64_t ReadSecond(Fields& fields, std::string_view key) {
  std::string text = TimeOf(0s);
  fields.Read(key, text, kText);
  const std::optional<TimePoint> time = ParseTime(text);
  fields.Check(time >= TimePoint(), key, "must be a time such as 2027-03-01T09:00:00Z");
  return SecondOf(time.value_or(TimePoint()));
}

std::deque<Packed> ReadMinutes(Fields& spec) {
  std::string text;
  spec.Read("minutes", text);
  const std::optional<std::string> bytes = DecodeBase64(text);
  const bool is_whole = bytes && bytes->size() % sizeof(Packed) == 0 &&
                        bytes->size() <= sizeof(Packed) * TrafficHistory::kMinutesKept;
  spec.Check(is_whole, "minutes", "must be base64 of four bytes for each minute, for at most fifteen days");
  if (!is_whole) return {};
  std::deque<Packed> minutes(bytes->size() / sizeof(Packed));
  for (size_t i = 0; i < bytes->size(); ++i) minutes[i / sizeof(Packed)][i % sizeof(Packed)] = (*bytes)[i];
  return minutes;
}

Hour ReadHour(Fields& fields) {
  Hour hour{.number = MinuteOf(ReadSecond(fields, "from")) / 60};
  fields.Read("requests", hour.misses.requests, kAmount);
  fields.Read("missed", hour.misses.missed, kAmount);
  fields.Read("late", hour.misses.late, kAmount);
  fields.Read("nodeCost", hour.node_cost, kAmount);
  fields.Read("callsCost", hour.calls_cost, kAmount);
  return hour;
}

}  // namespace

Result<TrafficHistory> ParseHistory(const Json& spec_json) {
  if (const double version = NumberAt(spec_json, "/version"); version != kFormatVersion)
    return Fail("has format {}, and this release reads only format {}", version, kFormatVersion);
  TrafficHistory history;
  const Result<> read = Fields::Parse(spec_json, "spec", Fields::Unknown::kIgnore, [&](Fields& spec) {
    std::vector<Hour> hours;
    spec.Each(
        "hours", [&](Fields& hour) { hours.push_back(ReadHour(hour)); }, TrafficHistory::kMinutesKept / 60);
    history = {MinuteOf(ReadSecond(spec, "from")), ReadMinutes(spec), std::move(hours),
               ReadSecond(spec, "observedUntil")};
  });
  return read.ok() ? Result(std::move(history)) : read.error();
}

Result<StoredHistory> ReadHistory(kube::Client& client, const kube::Subject& service) {
  const Result<Json> object = client.Get(kube::kTrafficHistories.Path(service.ns, service.name));
  if (!object.ok()) return object.error().code == kube::kNotFound ? Result(StoredHistory()) : object.error();
  Result<TrafficHistory> history = ParseHistory(At(*object, "/spec"));
  if (!history.ok()) return Fail("TrafficHistory {}: {}", service.name, history.error().message);
  return StoredHistory{.history = *std::move(history),
                       .version = TextAt(*object, "/metadata/resourceVersion")};
}

Result<std::string> WriteHistory(kube::Client& client, const kube::Subject& service,
                                 const TrafficHistory& history, const std::string& version,
                                 HistoryWriter writer) {
  const Json owner = {{"apiVersion", kApiVersion},
                      {"kind", "InferenceService"},
                      {"name", service.name},
                      {"uid", service.uid}};
  Json object = {{"apiVersion", kApiVersion},
                 {"kind", "TrafficHistory"},
                 {"metadata",
                  {{"name", service.name},
                   {"labels", {{kServiceLabel, service.name}}},
                   {"ownerReferences", Json::array({owner})}}},
                 {"spec", SpecOf(history)}};
  Json& metadata = object["metadata"];
  if (!version.empty()) {
    metadata["resourceVersion"] = version;
    metadata["labels"][kImportedLabel] = nullptr;
  }
  if (writer == HistoryWriter::kImport) metadata["labels"][kImportedLabel] = "true";
  const Result<Json> stored =
      version.empty() ? client.Create(kube::kTrafficHistories.Collection(service.ns), object)
                      : client.MergePatch(kube::kTrafficHistories.Path(service.ns, service.name), object);
  return stored.ok() ? Result(TextAt(*stored, "/metadata/resourceVersion")) : stored.error();
}

}  // namespace spillway
