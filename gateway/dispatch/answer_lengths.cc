#include "gateway/dispatch/answer_lengths.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spillway {
namespace {

// Enough to place the shortest hundredth, and few enough to follow a change within a minute of a busy
// service.
constexpr size_t kAnswersKept = 512;
// The expected mix counts as this many answers. The first answers to end are the short ones.
constexpr double kExpectedWeight = 16;
// A short answer is late only if it also meets a long prefill, which few do. So this many may be unprotected
// for each one that may be late.
constexpr double kShortPerMiss = 5;
// In a band, the usual output counts as this many answers.
constexpr double kUsualWeight = 4;

// Each band of prompts is half a doubling wide.
size_t BandOf(int input, size_t bands) {
  return std::min(static_cast<size_t>(2 * std::log2(std::max(input, 1))), bands - 1);
}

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
  bands_ = {};
  for (const TokenCounts& answer : latest_) {
    Band& band = bands_[BandOf(answer.input, bands_.size())];
    band = {.answers = band.answers + 1, .output = band.output + answer.output};
    input += answer.input;
    output += outputs.emplace_back(answer.output);
  }
  const auto count = static_cast<double>(latest_.size());
  usual_input_ = input / (count + kExpectedWeight);
  usual_output_ = output / (count + kExpectedWeight);
  if (outputs.empty()) return;
  const auto shortest =
      outputs.begin() + static_cast<std::ptrdiff_t>(std::min(kShortPerMiss * miss_budget, 0.5) * count);
  std::ranges::nth_element(outputs, shortest);
  shortest_output_ = *shortest;
}

double AnswerLengths::OutputOf(const Work& work) const {
  const Band& band = bands_[BandOf(work.input, bands_.size())];
  return std::min<double>(work.output_limit,
                          (band.output + (kUsualWeight * usual_output_)) / (band.answers + kUsualWeight));
}

}  // namespace spillway
