#include "lib/api/cost_record.h"

#include <algorithm>
#include <cmath>

#include "lib/api/fields.h"

namespace spillway {
namespace {

constexpr int kFormatVersion = 1;
constexpr Range kAmount{.max = 1e15};
constexpr size_t kMaxLines = 100'000;

// A quiet service's hour can cost a few millionths of a dollar.
double Rounded(double dollars) { return std::round(dollars * 1e9) / 1e9; }

// A record must fit in one object of the API server, whatever labels a tenant gives a service.
constexpr size_t kLabelBytesInAll = 700'000;
constexpr size_t kLabelBytesOfOne = 4096;

// Those of `labels` that fit in `bytes` as JSON. Short names go first, since people group by those.
Labels Fitting(const Labels& labels, size_t bytes) {
  constexpr size_t kPunctuation = 6;
  std::vector<std::pair<std::string, std::string>> ranked(labels.begin(), labels.end());
  std::ranges::stable_sort(ranked, {}, [](const auto& label) { return label.first.size(); });
  Labels kept;
  for (const auto& [name, value] : ranked) {
    const size_t size = name.size() + value.size() + kPunctuation;
    if (size > bytes) break;
    bytes -= size;
    kept.emplace(name, value);
  }
  return kept;
}

int64_t ReadSecond(Fields& fields, std::string_view key) {
  double second = 0;
  fields.Read(key, second, kAmount);
  return static_cast<int64_t>(second);
}

void ReadLine(Fields& fields, CostRecord& record) {
  CostRecord::Name name;
  fields.Require("namespace", name.ns, kRequiredText);
  fields.Require("name", name.name, kRequiredText);
  CostRecord::Line& line = record.services[name];
  fields.Read("labels", line.labels);
  for (const auto& [kind, amount] : Charges::kKinds) fields.Read(kind, line.charges.*amount, kAmount);
  fields.Read("seconds", line.seconds, kAmount);
  line.calls_until = ReadSecond(fields, "callsUntil");
}

}  // namespace

const Charges::Kinds Charges::kKinds = {{{"nodes", &Charges::nodes},
                                         {"calls", &Charges::calls},
                                         {"tokens", &Charges::tokens},
                                         {"gateways", &Charges::gateways},
                                         {"profiling", &Charges::profiling}}};

double Charges::Total() const { return nodes + calls + tokens + gateways + profiling; }

void Charges::Add(const Charges& other, double times) {
  for (const auto& [kind, amount] : kKinds) this->*amount += times * other.*amount;
}

void CostRecord::Add(const CostRecord& later, double times) {
  for (const auto& [name, theirs] : later.services) {
    Line& line = services[name];
    line.labels = theirs.labels;
    line.charges.Add(theirs.charges, times);
    line.seconds += times * theirs.seconds;
    line.calls_until = std::max(line.calls_until, theirs.calls_until);
  }
  for (const auto& [pool, dollars] : later.idle) idle[pool] += times * dollars;
}

Result<CostRecord> ParseCostRecord(const Json& spec) {
  if (const double version = NumberAt(spec, "/version"); version != kFormatVersion)
    return Fail("has format {}, and this release reads only format {}", version, kFormatVersion);
  CostRecord record;
  const Result<> read = Fields::Parse(spec, "spec", Fields::Unknown::kIgnore, [&](Fields& fields) {
    record.from = ReadSecond(fields, "from");
    record.until = ReadSecond(fields, "until");
    fields.Check(record.from <= record.until, "until", "must not be before from");
    fields.Each("services", [&](Fields& line) { ReadLine(line, record); }, kMaxLines);
    const auto read_idle = [&](Fields& line) {
      std::string pool;
      line.Require("pool", pool, kReference);
      line.Read("nodes", record.idle[pool], kAmount);
    };
    fields.Each("idle", read_idle, kMaxLines);
  });
  return read.ok() ? Result(std::move(record)) : read.error();
}

Json ToJson(const CostRecord& record) {
  Json json = {{"version", kFormatVersion},
               {"from", record.from},
               {"until", record.until},
               {"services", Json::array()},
               {"idle", Json::array()}};
  for (const auto& [name, line] : record.services) {
    const size_t label_bytes = std::min(kLabelBytesOfOne, kLabelBytesInAll / record.services.size());
    Json& written = json["services"].emplace_back(
        Json{{"namespace", name.ns}, {"name", name.name}, {"seconds", std::llround(line.seconds)}});
    if (!line.labels.empty()) written["labels"] = Fitting(line.labels, label_bytes);
    if (line.calls_until > 0) written["callsUntil"] = line.calls_until;
    for (const auto& [kind, amount] : Charges::kKinds) {
      if (line.charges.*amount > 0) written[kind] = Rounded(line.charges.*amount);
    }
  }
  for (const auto& [pool, dollars] : record.idle)
    json["idle"].push_back({{"pool", pool}, {"nodes", Rounded(dollars)}});
  return json;
}

}  // namespace spillway
