#include "profiler/answers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/protocols/replies.h"
#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

constexpr double kLabelTolerance = 1e-3;

// Where the protocols keep the model's own output, from the outside in.
constexpr std::array kPayloadKeys = {"outputs", "predictions", "choices", "data", "embedding"};
// Fields that differ from call to call, or between a batch and its rows, even if the model's output is equal.
constexpr auto kIgnoredKeys = std::to_array<std::string_view>({"id", "request_id", "created", "usage"});

Json::array_t Flatten(const Json& reply) {
  Json::array_t values;
  for (std::vector<const Json*> pending = {&reply}; !pending.empty();) {
    const Json& node = *pending.back();
    pending.pop_back();
    const auto* payload =
        std::ranges::find_if(kPayloadKeys, [&](const char* key) { return node.contains(key); });
    if (payload != kPayloadKeys.end()) {
      pending.push_back(&node[*payload]);
    } else if (node.is_primitive()) {
      values.push_back(node);
    } else {
      for (auto child = node.rbegin(); child != node.rend(); ++child) {
        const bool ignored =
            &node == &reply && node.is_object() && std::ranges::count(kIgnoredKeys, child.key()) > 0;
        if (!ignored) pending.push_back(&*child);
      }
    }
  }
  return values;
}

}  // namespace

Answer::Answer(std::string_view reply) {
  const Json json = Json::parse(reply, nullptr, /*allow_exceptions=*/false);
  values_ = json.is_discarded() ? Json::array_t{Json(Trim(reply))} : Flatten(json);
}

std::optional<std::string> Answer::DifferenceFrom(const Answer& other, double tolerance) const {
  return protocols::FirstDifference(values_, other.values_, tolerance);
}

double Answer::Agreement(const Answer& reference, Likeness likeness) const {
  if (IsScores() && reference.values_.size() == 1) return reference.values_.front() == Top() ? 1 : 0;
  if (!IsScores() || !reference.IsScores() || values_.size() != reference.values_.size()) {
    return DifferenceFrom(reference, kLabelTolerance) ? 0 : 1;
  }
  if (likeness == Likeness::kTop1) return Top() == reference.Top() ? 1 : 0;
  double product = 0;
  double own_square = 0;
  double reference_square = 0;
  for (size_t i = 0; i < values_.size(); ++i) {
    const auto x = values_[i].get<double>();
    const auto y = reference.values_[i].get<double>();
    product += x * y;
    own_square += x * x;
    reference_square += y * y;
  }
  if (values_ == reference.values_) return 1;
  return product > 0 ? product / std::sqrt(own_square * reference_square) : 0;
}

bool Answer::IsScores() const {
  return values_.size() > 1 && std::ranges::all_of(values_, &Json::is_number) &&
         std::ranges::any_of(values_, &Json::is_number_float);
}

int64_t Answer::Top() const {
  return std::ranges::max_element(values_, {}, [](const Json& value) { return value.get<double>(); }) -
         values_.begin();
}

}  // namespace spillway::profiler
