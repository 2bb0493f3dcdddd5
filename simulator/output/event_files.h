#pragma once

#include <filesystem>
#include <fstream>

#include "simulator/observer.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// Writes every node, batch and request of a run to three CSV files, as it goes.
// docs/simulator.md describes the columns.
class EventFiles final : public Observer {
 public:
  EventFiles(const Scenario& scenario, std::filesystem::path folder);

  void OnNode(const Node& node) override;
  void OnBatch(const Batch& batch) override;
  void OnRequest(const Request& request) override;

  // Flushes the files. Fails if anything so far could not be written.
  Result<> Flush();

 private:
  std::filesystem::path folder_;
  bool has_tokens_;  // Whether any service is a language model.
  std::vector<std::string> services_;
  std::ofstream nodes_;
  std::ofstream batches_;
  std::ofstream requests_;
};

}  // namespace spillway::simulator
