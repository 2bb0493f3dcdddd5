#include "lib/protocols/merged_answers.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <numeric>
#include <span>

#include "lib/protocols/replies.h"

namespace spillway::protocols {
namespace {

// The most that rounding moves an answer, as a part of its size and of its distance from the other answers.
// Small transformers in bf16 move by up to 1.6%. One in int8, whose rows affect each other, moves by 10%.
constexpr double kMostRounding = 0.05;
// An answer has landed on another request's if it is this many times nearer to that than to its own.
constexpr double kFarNearer = 4;
// Rounding often lands a single score on a close one, but not this many numbers at once.
constexpr size_t kTooManyForChance = 8;
// The most answers that one is held against, which keeps the work for a large batch linear.
constexpr size_t kMostPeers = 64;

using Vector = std::vector<double>;

// The numbers of an answer, by the keys that lead to them and the name of their tensor.
std::map<std::string, Vector> NumbersByOutput(const Json& answer) {
  std::map<std::string, Vector> outputs;
  for (std::vector pending = {std::pair(&answer, outputs.try_emplace("").first)}; !pending.empty();) {
    const auto [node, output] = pending.back();
    pending.pop_back();
    if (node->is_number()) output->second.push_back(node->get<double>());
    if (node->is_array()) {
      for (auto item = node->rbegin(); item != node->rend(); ++item) pending.emplace_back(&*item, output);
    } else if (node->is_object()) {
      const std::string tensor = node->contains("datatype") ? TextAt(*node, "/name") : "";
      for (const auto& [key, value] : node->items()) {
        pending.emplace_back(&value,
                             outputs.try_emplace(std::format("{}/{}/{}", output->first, tensor, key)).first);
      }
    }
  }
  std::erase_if(outputs, [](const auto& output) { return output.second.empty(); });
  return outputs;
}

double Size(const Vector& a) { return std::sqrt(std::inner_product(a.begin(), a.end(), a.begin(), 0.0)); }

// Answers may differ in length, as with a score for each token. The part that both have then stands for `a`.
double Distance(const Vector& a, const Vector& b) {
  const size_t shared = std::min(a.size(), b.size());
  double squares = 0;
  for (size_t i = 0; i < shared; ++i) squares += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(squares * static_cast<double>(a.size()) / static_cast<double>(shared));
}

// The items around position `at`, that one included.
template <typename T>
std::span<const T> PeersOf(const std::vector<T>& items, size_t at) {
  const size_t count = std::min(items.size(), kMostPeers);
  return std::span(items).subspan(std::min(at - std::min(at, count / 2), items.size() - count), count);
}

}  // namespace

void MergedAnswers::Add(const Json& alone, const Json& merged) {
  const size_t answer = count_++;
  if (!first_of_call_) first_of_call_ = alone;
  is_telling_ =
      is_telling_ || FirstDifference(alone, *first_of_call_, fixed_tolerance_.value_or(kNegligible));
  if (difference_) return;
  const double tolerance = fixed_tolerance_.value_or(std::numeric_limits<double>::infinity());
  if (const std::optional<std::string> difference = FirstDifference(merged, alone, tolerance))
    difference_ = {Verdict::kDiffer, answer, std::format("gets {} alone", *difference)};
  if (difference_ || fixed_tolerance_) return;

  std::map<std::string, Vector> in_batch = NumbersByOutput(merged);
  for (auto& [output, numbers] : NumbersByOutput(alone)) {
    const bool moved = !std::ranges::equal(numbers, in_batch[output],
                                           [](double a, double b) { return IsWithin(a, b, kNegligible); });
    outputs_[output].push_back({answer, std::move(numbers), std::move(in_batch[output]), moved});
  }
}

MergedAnswers::Finding MergedAnswers::Judge() const {
  if (difference_) return *difference_;
  Finding worst{.verdict = is_telling_ ? Verdict::kSame : Verdict::kAllOne};
  for (const auto& [output, answers] : outputs_) {
    if (Finding finding = JudgeOutput(answers); finding.verdict > worst.verdict) worst = std::move(finding);
  }
  return worst;
}

MergedAnswers::Finding MergedAnswers::JudgeOutput(const std::vector<Numbers>& answers) {
  Vector sizes;
  sizes.reserve(answers.size());
  for (const Numbers& each : answers) sizes.push_back(Size(each.alone));
  const auto median = sizes.begin() + ((std::ssize(sizes) - 1) / 2);
  std::ranges::nth_element(sizes, median);

  Finding finding;
  std::optional<Finding> exchange;
  bool all_changed_places = true;
  for (size_t i = 0; i < answers.size(); ++i) {
    const Numbers& own = answers[i];
    if (!own.moved) continue;
    const double move = Distance(own.merged, own.alone);
    double spread = 0;
    bool landed = false;
    bool changed_places = false;
    for (const Numbers& peer : PeersOf(answers, i)) {
      spread = std::max(spread, Distance(own.alone, peer.alone));
      if (peer.alone.size() != own.alone.size() || kFarNearer * Distance(own.merged, peer.alone) >= move)
        continue;
      landed = true;
      changed_places = changed_places || peer.moved;
    }
    exchange = {Verdict::kDiffer, own.answer, "gets another's answer in a batch"};
    if (landed && own.alone.size() >= kTooManyForChance) return *exchange;
    all_changed_places = all_changed_places && changed_places;

    // A score near zero is a difference of larger numbers, and has their rounding.
    const double size = std::max({1.0, *median, Size(own.alone)});
    if (move > kMostRounding * size) {
      return {Verdict::kDiffer, own.answer,
              std::format("gets an answer in a batch that is {:.3g} from its answer alone", move)};
    }
    if (move > kMostRounding * spread) {
      finding = {Verdict::kUnclear, own.answer,
                 std::format("moves by {:.3g} in a batch, and is only {:.3g} from the others' answers", move,
                             spread)};
    }
  }
  // Close scores pass the bounds above even if they are mixed up, but then all that moved have changed
  // places.
  return exchange && all_changed_places ? *exchange : finding;
}

}  // namespace spillway::protocols
