#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/api/json.h"

namespace spillway::profiler {

// What a model said to one sample: the numbers and texts of a reply, without its ids, names and token counts.
class Answer {
 public:
  // `reply` is a whole reply of any protocol, or a bare value. What is not JSON is one text.
  explicit Answer(std::string_view reply);

  // As protocols::FirstDifference.
  [[nodiscard]] std::optional<std::string> DifferenceFrom(const Answer& other, double tolerance) const;

  enum class Likeness : uint8_t {
    kTop1,    // Of scores, the highest is at the same position, or at the one that `reference` gives.
    kCosine,  // The cosine of the angle between two embeddings.
  };
  // From 0 to 1. Answers that are not vectors of scores are alike if equal.
  [[nodiscard]] double Agreement(const Answer& reference, Likeness likeness) const;

 private:
  [[nodiscard]] bool IsScores() const;
  [[nodiscard]] int64_t Top() const;

  Json::array_t values_;
};

}  // namespace spillway::profiler
