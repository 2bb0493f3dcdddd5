#include "lib/protocols/replies.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/protocols/json_text.h"

namespace spillway::protocols {
namespace {

using namespace std::string_view_literals;

// Fields that only name the model, the call or a format, and so cannot depend on the inputs.
constexpr std::array kLabels{"content_type"sv, "model_version"sv, "model_name"sv, "object"sv,
                             "id"sv,           "created"sv};
constexpr std::array kEmptyValues{"null"sv, "[]"sv, R"("")"sv};

bool IsClose(const Json& a, const Json& b, double tolerance) {
  if (!a.is_number() || !b.is_number() || (a.is_number_integer() && b.is_number_integer())) return a == b;
  return IsWithin(a.get<double>(), b.get<double>(), tolerance);
}

std::string Show(const Json& value) {
  constexpr size_t kLongest = 60;
  if (value.is_array()) return std::format("{} values", value.size());
  const std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

}  // namespace

bool IsWithin(double a, double b, double tolerance) {
  const double gap = std::abs(a - b);
  return std::isfinite(gap) && gap <= tolerance * std::max({1.0, std::abs(a), std::abs(b)});
}

std::optional<std::string> FirstDifference(const Json& a, const Json& b, double tolerance) {
  for (std::vector<std::pair<const Json*, const Json*>> pending = {{&a, &b}}; !pending.empty();) {
    const auto [x, y] = pending.back();
    pending.pop_back();
    const auto is_in_both = [&](const auto& field) { return y->contains(field.key()); };
    const bool same_form = x->is_structured() && x->type() == y->type() && x->size() == y->size() &&
                           (x->is_array() || std::all_of(x->items().begin(), x->items().end(), is_in_both));
    if (same_form) {
      for (auto i = x->rbegin(), j = y->rbegin(); i != x->rend(); ++i, ++j) pending.emplace_back(&*i, &*j);
    } else if (!IsClose(*x, *y, tolerance)) {
      return std::format("{} against {}", Show(*x), Show(*y));
    }
  }
  return std::nullopt;
}

void AppendExtras(std::string& extras, std::string_view fields) {
  if (fields.empty()) return;
  const auto append = [&](std::string_view key, JsonValue& value) {
    const std::string_view text = value.Text();
    if (std::ranges::count(kLabels, key) == 0 && std::ranges::count(kEmptyValues, text) == 0)
      AppendField(extras, key, text);
  };
  // The fields were cut from a sound document.
  std::ignore =
      ReadObject(std::format("{{{}}}", fields.substr(1)), [&](std::string_view key, JsonValue& value) {
        if (key != "parameters" || !value.EachField(append)) append(key, value);
      });
}

}  // namespace spillway::protocols
