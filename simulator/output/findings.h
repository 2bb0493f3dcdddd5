#pragma once

#include <string>
#include <vector>

#include "simulator/output/timeline.h"
#include "simulator/trial.h"

namespace spillway::simulator {

// What a run came to, in each form that it is shown in.
struct Findings {
  const Scenario& scenario;
  Trial chosen;
  std::vector<Trial> others;       // With --compare.
  std::vector<std::string> notes;  // Such as why some policies could not be compared.
  bool measured = false;           // Whether the chosen one really ran.

  [[nodiscard]] Json AsJson() const;
  [[nodiscard]] std::string AsText() const;
  [[nodiscard]] std::string AsPage(const Timeline& timeline) const;
};

}  // namespace spillway::simulator
