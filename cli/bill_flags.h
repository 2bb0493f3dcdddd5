#pragma once

#include "lib/kube/client.h"
#include "simulator/bill/hpa_replay.h"

namespace CLI {
class App;
}

namespace spillway {

// The flags and the reading of the cluster that `cost` and `report NAME` share.
struct BillFlags {
  void AddTo(CLI::App& command);

  TimePoint since = std::chrono::system_clock::now() - std::chrono::days(7);
  simulator::StatedHpa hpa;
};

// Reads a time in the form of RFC 3339, a date, or how long ago it was, such as 7d or 12h.
Result<TimePoint> ParseMoment(const std::string& text);

// Reads the pools, and the profiles of `ns` or of all namespaces. Those that are invalid are left out.
Result<Manifests> FetchPoolsAndProfiles(kube::Client& client, const std::string& ns);

}  // namespace spillway
