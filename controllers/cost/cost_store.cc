#include "controllers/cost/cost_store.h"

#include "controllers/objects.h"
#include "lib/kube/clock.h"

namespace spillway {
namespace {

// Labels on a record: whose it is, its day since the Unix epoch, and "hour" or "day".
constexpr const char* kOwnerLabel = "spillway.dev/operator";
constexpr const char* kDayLabel = "spillway.dev/day";
constexpr const char* kSpanLabel = "spillway.dev/span";
// A year can be compared with the one before it for a month.
constexpr int64_t kDaysKept = 400;

int64_t DayOf(int64_t second) { return second / 86'400; }

using Visit = std::function<void(const Json& object, CostRecord record)>;

Result<> List(kube::Client& client, const std::string& ns, const std::string& selector, const Visit& visit) {
  Result<> parsed;
  const auto parse = [&](const Json& object) {
    Result<CostRecord> record = ParseCostRecord(At(object, "/spec"));
    if (record.ok()) return visit(object, *std::move(record));
    parsed = Fail("CostRecord {}: {}", kube::KeyOf(object), record.error().message);
  };
  const Result<std::string> listed =
      client.ForEach(kube::WithQuery(kube::kCostRecords.Collection(ns), "labelSelector", selector), parse);
  return listed.ok() ? parsed : listed.error();
}

}  // namespace

Result<> CostStore::ForEach(const std::string& selector,
                            const std::function<void(const std::string&, CostRecord)>& visit) {
  return List(client_, ns_, std::format("{}={},{}", kOwnerLabel, Fingerprint(owner_), selector),
              [&](const Json& object, CostRecord record) {
                visit(TextAt(object, "/metadata/name"), std::move(record));
              });
}

Json CostStore::ObjectOf(const CostRecord& record, bool is_day) const {
  const std::string time = kube::FormatTime(TimePoint(Seconds(record.from)));
  const std::string date = time.substr(0, time.find('T'));
  const std::string hour = time.substr(date.size() + 1, 2);
  const Labels labels = {{kOwnerLabel, Fingerprint(owner_)},
                         {kDayLabel, std::to_string(DayOf(record.from))},
                         {kSpanLabel, is_day ? "day" : "hour"}};
  return {{"apiVersion", kApiVersion},
          {"kind", "CostRecord"},
          {"metadata",
           {{"name", std::format("{}-{}{}", owner_, date, is_day ? "" : "-" + hour)}, {"labels", labels}}},
          {"spec", ToJson(record)}};
}

Result<std::optional<CostRecord>> CostStore::Latest() {
  std::optional<CostRecord> latest;
  const Result<> listed =
      ForEach(std::format("{}=hour", kSpanLabel), [&](const std::string&, CostRecord record) {
        if (!latest || record.from > latest->from) latest = std::move(record);
      });
  return listed.ok() ? Result(std::move(latest)) : listed.error();
}

Result<> CostStore::Save(const CostRecord& hour) {
  const Json object = ObjectOf(hour, /*is_day=*/false);
  const Result<Json> stored =
      client_.Apply(kube::kCostRecords.Path(ns_, TextAt(object, "/metadata/name")), object);
  return stored.ok() ? Result<>() : stored.error();
}

Result<> CostStore::Tidy(TimePoint now) {
  const int64_t today = DayOf(SecondOf(now));
  std::vector<std::string> outdated;
  std::map<int64_t, CostRecord> days;
  // Names sort by time, so each day's hours come in order.
  Result<> outcome = ForEach(std::format("{}=hour,{}<{}", kSpanLabel, kDayLabel, today - 1),
                             [&](const std::string& name, const CostRecord& hour) {
                               CostRecord& day = days.try_emplace(DayOf(hour.from), hour.from).first->second;
                               day.until = hour.until;
                               day.Add(hour);
                               outdated.push_back(name);
                             });
  if (outcome.ok()) {
    outcome = ForEach(std::format("{}=day,{}<{}", kSpanLabel, kDayLabel, today - kDaysKept),
                      [&](const std::string& name, const CostRecord&) { outdated.push_back(name); });
  }
  if (!outcome.ok()) return outcome;
  for (const auto& [number, day] : days) {
    // A day that is there was made from all of its hours, of which some may have been deleted since.
    const std::string path =
        kube::kCostRecords.Path(ns_, TextAt(ObjectOf(day, /*is_day=*/true), "/metadata/name"));
    if (client_.Get(path).ok()) continue;
    const Result<Json> made =
        client_.Create(kube::kCostRecords.Collection(ns_), ObjectOf(day, /*is_day=*/true));
    if (!made.ok()) return made.error();
  }
  for (const std::string& name : outdated) {
    if (outcome.ok()) outcome = kube::UnlessGone(client_.Delete(kube::kCostRecords.Path(ns_, name)));
  }
  return outcome;
}

Result<std::vector<CostRecord>> ReadCostRecords(kube::Client& client, TimePoint from, TimePoint until) {
  // The records of each day, by namespace and owner. A whole day stands for any of its hours that are left.
  struct Day {
    std::vector<CostRecord> hours;
    std::vector<CostRecord> whole;
  };
  std::map<std::tuple<int64_t, std::string, std::string>, Day> days;
  const std::string selector =
      std::format("{0}>{1},{0}<{2}", kDayLabel, std::max<int64_t>(0, DayOf(SecondOf(from)) - 1),
                  DayOf(SecondOf(until)) + 1);
  const Result<> listed = List(client, "", selector, [&](const Json& object, CostRecord record) {
    Day& day =
        days[{DayOf(record.from), TextAt(object, "/metadata/namespace"), LabelOf(object, kOwnerLabel)}];
    (LabelOf(object, kSpanLabel) == "day" ? day.whole : day.hours).push_back(std::move(record));
  });
  if (!listed.ok()) return listed.error();
  std::vector<CostRecord> records;
  for (auto& [key, day] : days) {
    for (CostRecord& record : day.whole.empty() ? day.hours : day.whole) {
      if (record.until > SecondOf(from) && record.from < SecondOf(until))
        records.push_back(std::move(record));
    }
  }
  std::ranges::sort(records, {}, &CostRecord::from);
  return records;
}

}  // namespace spillway
