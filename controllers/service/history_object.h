#pragma once

#include "lib/api/traffic_history.h"
#include "lib/kube/events.h"

// A service's history as it is stored: the TrafficHistory resource that has the service's name.

namespace spillway {

// A history, with the resource version of its object. That is empty if there is no object.
struct StoredHistory {
  TrafficHistory history;
  std::string version;
};

// Fails if the spec is damaged, or has a later format than this release knows.
Result<TrafficHistory> ParseHistory(const Json& spec_json);
// Fetches a history and parses it.
Result<StoredHistory> ReadHistory(kube::Client& client, const kube::Subject& service);

// Who writes a history. The operator reads it again after an import.
enum class HistoryWriter : uint8_t { kOperator, kImport };

// Stores `history` in place of the object of `version`, and returns the new version. Fails with the code
// kube::kConflict if the object has changed since, or kube::kNotFound if it has been deleted.
Result<std::string> WriteHistory(kube::Client& client, const kube::Subject& service,
                                 const TrafficHistory& history, const std::string& version,
                                 HistoryWriter writer);

}  // namespace spillway
