#pragma once

#include <array>
#include <vector>

#include "gateway/dispatch/work.h"
#include "lib/api/tokens.h"

namespace spillway {

// How long a service's latest answers were, which is all that can be known of the next one's length.
class AnswerLengths {
 public:
  // Sets what to go by until there are answers.
  void Expect(const TokenMix& mix) { expected_ = mix; }
  void Add(int input, int output);
  // Brings the figures up to date. `miss_budget` is the share of requests that may be late.
  void Review(double miss_budget);

  [[nodiscard]] double usual_input() const { return usual_input_; }
  [[nodiscard]] double usual_output() const { return usual_output_; }
  // The tokens to expect in each choice of an answer, by those that followed prompts of a like length.
  [[nodiscard]] double OutputOf(const Work& work) const;
  // So few answers are shorter than this that their pace need not be protected.
  [[nodiscard]] double shortest_output() const { return shortest_output_; }

 private:
  // The latest answers to prompts of one band of lengths.
  struct Band {
    double answers = 0;
    double output = 0;  // Their sum.
  };

  TokenMix expected_;
  std::array<Band, 48> bands_;
  std::vector<TokenCounts> latest_;  // A ring.
  size_t added_ = 0;
  size_t reviewed_ = 0;
  double usual_input_ = expected_.input;
  double usual_output_ = expected_.output;
  double shortest_output_ = 1;
};

}  // namespace spillway
