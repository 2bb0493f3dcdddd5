#pragma once

#include "lib/api/cost_record.h"
#include "lib/kube/client.h"

// The bill as it is stored: a CostRecord for each of the latest hours, and one for each earlier day.

namespace spillway {

// One operator's records. They are in its own namespace, so that they outlast those of the services.
class CostStore {
 public:
  // `owner` begins the records' names.
  CostStore(kube::Client& client, std::string ns, std::string owner)
      : client_(client), ns_(std::move(ns)), owner_(std::move(owner)) {}

  // The record of the latest hour that has one.
  Result<std::optional<CostRecord>> Latest();
  // Stores the record of one hour, in place of any that it had.
  Result<> Save(const CostRecord& hour);
  // Merges the hours of each day before yesterday, and deletes the days that are too old to keep.
  Result<> Tidy(TimePoint now);

 private:
  Result<> ForEach(const std::string& selector,
                   const std::function<void(const std::string&, CostRecord)>& visit);
  [[nodiscard]] Json ObjectOf(const CostRecord& record, bool is_day) const;

  kube::Client& client_;
  std::string ns_;
  std::string owner_;
};

// The records of all operators that overlap the time from `from` until `until`, in order. None is counted
// twice.
Result<std::vector<CostRecord>> ReadCostRecords(kube::Client& client, TimePoint from, TimePoint until);

}  // namespace spillway
