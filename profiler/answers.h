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
  // `reply` is a whole reply of any protocol, or a bare value. A reply that is not JSON counts as one text.
  explicit Answer(std::string_view reply);

  // Describes the first difference from `other`, as protocols::FirstDifference does. Nullopt if
  // there is none.
  [[nodiscard]] std::optional<std::string> DifferenceFrom(const Answer& other, double tolerance) const;

  enum class Likeness : uint8_t {
    // The highest score is at the same position as in `reference`, or at the position that `reference` names.
    kTop1,
    kCosine,  // The cosine of the angle between two embeddings.
  };
  // How well this answer agrees with `reference`, from 0 to 1. Answers that are not vectors of scores agree
  // only if they are equal.
  [[nodiscard]] double Agreement(const Answer& reference, Likeness likeness) const;

 private:
  [[nodiscard]] bool IsScores() const;
  [[nodiscard]] int64_t Top() const;

  Json::array_t values_;
};

}  // namespace spillway::profiler
