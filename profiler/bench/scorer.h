#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/api/result.h"
#include "profiler/answers.h"

namespace spillway::profiler {

// Gives a quality to a setup's replies, which are in the order of the samples.
struct Scorer {
  using Replies = std::vector<std::string>;

  Replies references;  // Labels or another variant's replies. If empty, the baseline's replies stand in.
  Answer::Likeness likeness = Answer::Likeness::kTop1;
  std::string command;  // If set, this scores instead: it reads $SPILLWAY_ANSWERS and prints a number.

  [[nodiscard]] bool NeedsBaseline() const { return command.empty() && references.empty(); }
  // Agreement in percent to two decimals, or the command's number. `wait` passes a moment, and its error ends
  // the command.
  [[nodiscard]] Result<double> Score(const Replies& replies, const Replies& baseline,
                                     const std::function<Result<>()>& wait) const;
};

// One reply a line.
std::string ToLines(const Scorer::Replies& replies);

}  // namespace spillway::profiler
