#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/json.h"

namespace spillway::protocols {

// Decides whether a server gives merged requests the answers that it gives them alone, apart from rounding.
//
// No fixed tolerance can: 16-bit floats round by more than some models' answers differ. So each answer's
// move in a batch is held against its own size and against the other requests' answers.
class MergedAnswers {
 public:
  enum class Verdict : uint8_t {
    kSame,     // They are the same, and mixed-up rows would have shown.
    kAllOne,   // They are the same, but no call had two different answers to mix up.
    kUnclear,  // One moved too much for answers that are so alike. Other requests may settle it.
    kDiffer,
  };
  struct Finding {
    Verdict verdict = Verdict::kSame;
    size_t answer = 0;   // For the last two verdicts: which answer, in the order of Add,
    std::string detail;  // and what happened to it, such as "gets 3 against 4 alone".
  };

  // With a `fixed_tolerance`, numbers must be that close, as for FirstDifference, whatever the data says.
  explicit MergedAnswers(std::optional<double> fixed_tolerance = std::nullopt)
      : fixed_tolerance_(fixed_tolerance) {}

  // Says that the answers which follow are from another merged call.
  void StartCall() { first_of_call_.reset(); }
  // Adds the Substance of one request's answers.
  void Add(const Json& alone, const Json& merged);

  // Whether some call had two different answers.
  [[nodiscard]] bool IsTelling() const { return is_telling_; }
  [[nodiscard]] Finding Judge() const;

 private:
  // The numbers of one output in one request's answers.
  struct Numbers {
    size_t answer = 0;
    std::vector<double> alone;
    std::vector<double> merged;
    bool moved = false;  // Whether any differs by more than kNegligible.
  };

  static Finding JudgeOutput(const std::vector<Numbers>& answers);

  std::optional<double> fixed_tolerance_;
  size_t count_ = 0;
  std::optional<Json> first_of_call_;
  bool is_telling_ = false;
  std::optional<Finding> difference_;  // The first that no rounding explains, such as another text.
  // Each output is judged apart, so that large numbers in one hide nothing in another.
  std::map<std::string, std::vector<Numbers>> outputs_;
};

}  // namespace spillway::protocols
