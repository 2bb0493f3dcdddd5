#include "gateway/dispatch/answer_lengths.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

// Enough to place the shortest hundredth, and few enough to follow a change within a minute of a busy
// service.
constexpr size_t kAnswersKept = 512;
// The expected mix counts as this many answers. The first answers to end are the short ones.
constexpr double kExpectedWeight = 16;

}  // namespace

void AnswerLengths::Add(int input, int output) {
  if (latest_.size() < kAnswersKept) latest_.emplace_back();
  latest_[added_++ % kAnswersKept] = {.input = input, .output = output};
}

void AnswerLengths::Review(double miss_budget) {
  if (std::exchange(reviewed_, added_) == added_ && added_ > 0) return;
  double input = kExpectedWeight * expected_.input;
  double output = kExpectedWeight * expected_.output;
  std::vector<int> outputs;
  outputs.reserve(latest_.size());
  for (const TokenCounts& answer : latest_) {
    input += answer.input;
    output += outputs.emplace_back(answer.output);
  }
  const auto count = static_cast<double>(latest_.size());
  usual_input_ = input / (count + kExpectedWeight);
  usual_output_ = output / (count + kExpectedWeight);
  if (outputs.empty()) return;
  const auto shortest = outputs.begin() + static_cast<std::ptrdiff_t>(miss_budget * count);
  std::ranges::nth_element(outputs, shortest);
  shortest_output_ = *shortest;
}

}  // namespace spillway
