#include "lib/kube/conditions.h"

#include <algorithm>

#include "lib/kube/clock.h"

namespace spillway::kube {

bool SetCondition(Json& conditions, const Condition& condition, TimePoint now) {
  if (!conditions.is_array()) conditions = Json::array();
  const auto found =
      std::ranges::find(conditions, condition.type, [](const Json& old) { return TextAt(old, "/type"); });
  Json& slot = found == conditions.end() ? conditions.emplace_back() : *found;

  std::string status = "Unknown";
  if (condition.status) status = *condition.status ? "True" : "False";
  const bool moved = TextAt(slot, "/status") != status;
  const bool news = moved || TextAt(slot, "/reason") != condition.reason;
  slot = {{"type", condition.type},
          {"status", status},
          {"reason", condition.reason},
          {"message", condition.message},
          {"observedGeneration", condition.observed_generation},
          {"lastTransitionTime", moved ? FormatTime(now) : TextAt(slot, "/lastTransitionTime")}};
  return news;
}

bool IsTrue(const Json& conditions, std::string_view type) {
  return std::ranges::any_of(conditions, [&](const Json& condition) {
    return TextAt(condition, "/type") == type && TextAt(condition, "/status") == "True";
  });
}

}  // namespace spillway::kube
