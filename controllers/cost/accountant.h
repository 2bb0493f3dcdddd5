#pragma once

#include <mutex>

#include "controllers/cost/cost_store.h"
#include "controllers/cost/rates.h"
#include "lib/api/statistics.h"

namespace spillway {

// Adds up what services and pools really cost, and stores it. Plans are not billed, but nodes and calls. Pass
// and Save are for one thread, and the other methods for any.
class Accountant {
 public:
  Accountant(const Cluster& cluster, CostStore store) : cluster_(cluster), store_(std::move(store)) {}

  // Counts the calls in `statistics` that have not been counted, by this operator or an earlier one.
  void NoteCalls(const InferenceService& service, const Statistics& statistics);
  // Bills the time since the last pass, and stores the bill if that is due. Call about once a second.
  Result<> Pass(TimePoint now);
  // Stores the bill at once.
  Result<> Save();

  // See Rates::node_shares. Absent before the first pass.
  [[nodiscard]] std::optional<double> NodeShareOf(const CostRecord::Name& service) const;
  // All that this accountant has billed to the services and pools that still exist.
  [[nodiscard]] CostRecord totals() const;

 private:
  struct Calls {
    CostRecord::Name service;
    double Charges::* kind = nullptr;
    int64_t second = 0;
    double dollars = 0;
  };

  Result<> Load(int64_t now);
  Result<> BillUntil(int64_t now, const CostRecord& hourly);
  void BillMinimums(const Rates& rates, int64_t now);
  void BillCalls();
  void Book(const CostRecord& amounts, double times = 1);

  const Cluster& cluster_;
  CostStore store_;

  std::optional<CostRecord> hour_;  // The present hour's record, once the last stored one has been read.
  int64_t calls_from_ = 0;  // Earlier calls of a service with no Line::calls_until are not ours to count.
  std::map<std::string, std::vector<int64_t>>
      ordered_;               // By pool: the second at which each node was first billed.
  bool has_changed_ = false;  // Whether nodes or services have come or gone since the last save.
  int64_t saved_at_ = 0;
  int64_t tidied_at_ = 0;

  mutable std::mutex mutex_;  // Guards the rest, which only Pass changes, but for `calls_`.
  std::optional<Rates> rates_;
  CostRecord totals_;
  std::vector<Calls> calls_;
};

}  // namespace spillway
