#pragma once

#include <string>
#include <vector>

#include "simulator/output/timeline.h"
#include "simulator/trial.h"

namespace spillway::simulator {

// The results of a run, which can be shown as JSON, text or an HTML page.
struct Findings {
  const Scenario& scenario;
  Trial chosen;
  std::vector<Trial> others;       // The other policies' trials, with --compare.
  std::vector<std::string> notes;  // Such as why some policies could not be compared.
  bool measured = false;           // Whether `chosen` comes from a real run, not a simulation.

  [[nodiscard]] Json AsJson() const;
  [[nodiscard]] std::string AsText() const;
  [[nodiscard]] std::string AsPage(const Timeline& timeline) const;
};

}  // namespace spillway::simulator
