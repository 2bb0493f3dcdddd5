#include "simulator/bill/statement.h"

#include <cmath>

#include "lib/report/table.h"
#include "lib/text/text_file.h"

namespace spillway::simulator {
namespace {

// No namespace, service or label value can have brackets.
constexpr const char* kIdle = "(idle)";
constexpr const char* kUnlabelled = "(none)";

std::string TimeOf(int64_t second) {
  return std::format("{:%FT%TZ}", std::chrono::sys_seconds(std::chrono::seconds(second)));
}

// The minutes that a record touches.
std::pair<int64_t, int64_t> MinutesOf(const CostRecord& record) {
  return {MinuteOf(record.from), MinuteOf(record.until + 59)};
}

std::optional<double> NodesOf(const CostRecord::Name& service, const CostRecord& record,
                              const std::map<CostRecord::Name, HpaReplay>& replays) {
  const auto replay = replays.find(service);
  const auto [from, until] = MinutesOf(record);
  return replay == replays.end() ? std::nullopt : replay->second.MeanNodes(from, until);
}

}  // namespace

Result<Statement::Grouping> Statement::ParseGrouping(const std::string& text) {
  constexpr std::string_view kLabel = "label:";
  using Name = CostRecord::Name;
  if (text == "namespace")
    return Grouping{text, [](const Name& service, const Labels&) { return service.ns; }};
  if (text == "service")
    return Grouping{text, [](const Name& service, const Labels&) { return service.ns + "/" + service.name; }};
  if (!text.starts_with(kLabel) || text == kLabel)
    return Fail("{} is not namespace, service or label:KEY, such as label:team", Quoted(text));
  const std::string key = text.substr(kLabel.size());
  return Grouping{key, [key](const Name&, const Labels& labels) {
                    return labels.contains(key) && !labels.at(key).empty() ? labels.at(key) : kUnlabelled;
                  }};
}

Statement::Statement(const std::vector<CostRecord>& records, const Grouping& grouping, const StatedHpa& hpa,
                     const std::map<CostRecord::Name, HpaReplay>& replays, const CapacityPools& pools)
    : heading_(grouping.heading),
      hpa_(hpa),
      from_(records.front().from),
      until_(std::ranges::max_element(records, {}, &CostRecord::until)->until) {
  for (const CostRecord& record : records) {
    for (const auto& [service, line] : record.services) {
      Row row{.charges = line.charges};
      if (const std::optional<double> nodes = NodesOf(service, record, replays)) {
        row.hpa = *nodes * replays.at(service).node_price_per_hour * line.seconds / kSecondsPerHour;
        row.compared = row.Total();
        row.has_hpa = true;
      }
      groups_[grouping.name_of(service, line.labels)].Add(row);
    }
    AddIdle(record, replays, pools);
  }
}

// Deployments would have left room idle too, in whole nodes and in a pool's least size. Ours is compared as
// far as it lay beside services that are.
void Statement::AddIdle(const CostRecord& record, const std::map<CostRecord::Name, HpaReplay>& replays,
                        const CapacityPools& pools) {
  Row row;
  for (const auto& [pool, dollars] : record.idle) row.idle += dollars;
  const auto seconds = static_cast<double>(std::max<int64_t>(1, record.until - record.from));
  double all = 0;
  double compared = 0;
  std::map<std::string, double> used;  // The HPAs' mean nodes, by pool.
  for (const auto& [service, line] : record.services) {
    const std::optional<double> nodes = NodesOf(service, record, replays);
    all += line.charges.nodes;
    compared += nodes ? line.charges.nodes : 0;
    if (nodes) used[replays.at(service).pool] += *nodes * std::min(1.0, line.seconds / seconds);
  }
  const double part = all > 0 ? compared / all : 1;
  for (const auto& [name, nodes] : used) {
    const NodePool& pool = pools.at(name).nodes.value();
    const double least = part * (pool.scaling == Scaling::kFixed ? pool.max : pool.min);
    // The mean of an hour's whole nodes need not be whole, so only what falls short of one node is known to
    // be idle.
    row.hpa += std::max(0.0, std::max(least, 1.0) - nodes) * pool.price_per_hour * seconds / kSecondsPerHour;
  }
  row.has_hpa = !used.empty();
  row.compared = row.has_hpa ? part * row.idle : 0;
  idle_.Add(row);
}

void Statement::Row::Add(const Row& other) {
  charges.Add(other.charges);
  idle += other.idle;
  hpa += other.hpa;
  compared += other.compared;
  has_hpa = has_hpa || other.has_hpa;
}

std::vector<std::pair<std::string_view, double>> Statement::Row::Figures() const {
  std::vector<std::pair<std::string_view, double>> figures;
  for (const auto& [kind, amount] : Charges::kKinds) figures.emplace_back(kind, charges.*amount);
  figures.insert(figures.end(), {{"idle", idle},
                                 {"total", Total()},
                                 {"compared", has_hpa ? compared : NAN},
                                 {"hpa", has_hpa ? hpa : NAN},
                                 {"saving", has_hpa ? hpa - compared : NAN}});
  return figures;
}

std::vector<std::pair<std::string, Statement::Row>> Statement::Rows() const {
  std::vector<std::pair<std::string, Row>> rows(groups_.begin(), groups_.end());
  std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return row.second.Total(); });
  rows.emplace_back(kIdle, idle_);
  return rows;
}

Statement::Row Statement::Total() const {
  Row total = idle_;
  for (const auto& [name, row] : groups_) total.Add(row);
  return total;
}

std::string Statement::AsText() const {
  const auto capital = [](std::string_view word) {
    return word == "hpa" ? "HPA" : static_cast<char>(std::toupper(word[0])) + std::string(word.substr(1));
  };
  const Row total = Total();
  // "Compared" says nothing while it is the total.
  const bool is_all_compared = total.compared > total.Total() * (1 - 1e-6);
  std::vector<std::string> headings = {capital(heading_)};
  for (const auto& [name, dollars] : total.Figures()) headings.push_back(capital(name));
  Table table(headings);
  auto rows = Rows();
  rows.emplace_back("Total", total);
  for (const auto& [name, row] : rows) {
    std::vector<std::string> cells = {name};
    for (const auto& [figure, dollars] : row.Figures()) {
      const bool is_blank = std::isnan(dollars) || (dollars == 0 && figure != "total") ||
                            (figure == "compared" && is_all_compared);
      cells.push_back(is_blank ? "" : (dollars < 0 ? "-" : "") + ShowDollars(std::abs(dollars)));
    }
    table.Add(std::move(cells));
  }
  std::string text = std::format("From {} to {}.\n\n{}\n", TimeOf(from_), TimeOf(until_), table.Text());
  if (!total.has_hpa) {
    return text +
           "No service has both a profile and a history of that time, so none is compared with an HPA.\n";
  }
  text += std::format("HPA is an estimate for {}, on the same traffic.\n", hpa_.Text());
  return is_all_compared
             ? text
             : text + "Compared is the part of the total for which a profile and the traffic are known.\n";
}

std::string Statement::AsCsv() const {
  std::string text = "from,until," + AsCsvText(heading_);
  for (const auto& [name, dollars] : idle_.Figures()) text += std::format(",{}", name);
  for (const auto& [name, row] : Rows()) {
    text += std::format("\n{},{},{}", TimeOf(from_), TimeOf(until_), AsCsvText(name));
    for (const auto& [figure, dollars] : row.Figures())
      text += std::isnan(dollars) ? "," : std::format(",{:.6f}", dollars);
  }
  return text + "\n";
}

Json Statement::AsJson() const {
  const auto write = [](const Row& row) {
    Json json;
    for (const auto& [name, dollars] : row.Figures())
      json[name] = std::isnan(dollars) ? Json() : Json(dollars);
    return json;
  };
  Json json = {{"from", TimeOf(from_)},
               {"until", TimeOf(until_)},
               {"by", heading_},
               {"hpa", {{"target", hpa_.target}, {"minReplicas", hpa_.min_replicas}}},
               {"total", write(Total())}};
  for (const auto& [name, row] : Rows()) json["rows"].emplace_back(write(row))["name"] = name;
  return json;
}

}  // namespace spillway::simulator
