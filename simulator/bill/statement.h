#pragma once

#include <functional>

#include "lib/api/cost_record.h"
#include "simulator/bill/hpa_replay.h"

namespace spillway::simulator {

// What the stored records come to, by whoever is to pay, beside what an HPA would have cost.
class Statement {
 public:
  // How lines are grouped.
  struct Grouping {
    std::string heading;
    std::function<std::string(const CostRecord::Name& service, const Labels& labels)> name_of;
  };
  // Reads "namespace", "service" or "label:KEY".
  static Result<Grouping> ParseGrouping(const std::string& text);

  // `records` are in order of time, and there is at least one.
  Statement(const std::vector<CostRecord>& records, const Grouping& grouping, const StatedHpa& hpa,
            const std::map<CostRecord::Name, HpaReplay>& replays, const CapacityPools& pools);

  [[nodiscard]] std::string AsText() const;
  [[nodiscard]] std::string AsCsv() const;
  [[nodiscard]] Json AsJson() const;

 private:
  struct Row {
    Charges charges;
    double idle = 0;
    // For the time in which there is an estimate of the HPA: what that would have cost, and what was really
    // spent.
    double hpa = 0;
    double compared = 0;
    bool has_hpa = false;

    [[nodiscard]] double Total() const { return charges.Total() + idle; }
    // The row's figures under their names. A figure that is not known is NaN.
    [[nodiscard]] std::vector<std::pair<std::string_view, double>> Figures() const;
    void Add(const Row& other);
  };

  void AddIdle(const CostRecord& record, const std::map<CostRecord::Name, HpaReplay>& replays,
               const CapacityPools& pools);
  // The groups, the dearest first, and then the idle room.
  [[nodiscard]] std::vector<std::pair<std::string, Row>> Rows() const;
  [[nodiscard]] Row Total() const;

  std::string heading_;
  StatedHpa hpa_;
  int64_t from_;
  int64_t until_;
  std::map<std::string, Row> groups_;
  Row idle_;
};

}  // namespace spillway::simulator
