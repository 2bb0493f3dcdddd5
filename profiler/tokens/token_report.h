#pragma once

#include "lib/report/table.h"
#include "profiler/tokens/token_bench.h"

namespace spillway::profiler {

// Presents what was found of a language model's setups.
class TokenReport {
 public:
  void Add(const Setup& setup, std::variant<TokenFindings, Failure> outcome);

  // The shapes of the setups that worked. Fails, with the first failure, if none did.
  [[nodiscard]] Result<std::vector<Shape>> Shapes() const;
  // How far the fit is to be trusted, in a sentence.
  [[nodiscard]] std::string Summary() const;
  [[nodiscard]] Table ToTable() const;
  [[nodiscard]] Json ToJson() const;

 private:
  std::vector<std::pair<Setup, std::variant<TokenFindings, Failure>>> rows_;
};

}  // namespace spillway::profiler
