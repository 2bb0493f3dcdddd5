#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/api/result.h"
#include "profiler/answers.h"

namespace spillway::profiler {

// Scores the quality of a setup's replies, which are in the order of the samples.
struct Scorer {
  using Replies = std::vector<std::string>;

  Replies references;  // Labels or another variant's replies. If empty, the baseline's replies stand in.
  Answer::Likeness likeness = Answer::Likeness::kTop1;
  // If set, a command that does the scoring instead: it reads $SPILLWAY_ANSWERS and prints a number.
  std::string command;

  [[nodiscard]] bool NeedsBaseline() const { return command.empty() && references.empty(); }
  // Returns the agreement in percent to two decimals, or the number that `command` prints. While the command
  // runs, `wait` is called to pause briefly; an error from `wait` ends the command.
  [[nodiscard]] Result<double> Score(const Replies& replies, const Replies& baseline,
                                     const std::function<Result<>()>& wait) const;
};

// Formats the replies one to a line.
std::string ToLines(const Scorer::Replies& replies);

}  // namespace spillway::profiler
