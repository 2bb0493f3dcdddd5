#include "lib/api/selector.h"

#include <algorithm>

#include "lib/api/fields.h"

namespace spillway {
namespace {

Selector::Requirement ReadRequirement(Fields& fields) {
  Selector::Requirement requirement;
  std::string relation;
  fields.Require("key", requirement.key, Range{.min = 1, .max = 317});
  fields.Expect("operator");
  fields.OneOf("operator", relation, {"In", "NotIn", "Exists", "DoesNotExist"});
  fields.Read("values", requirement.values, Range{.max = 63});
  fields.Check(relation.ends_with("In") != requirement.values.empty(), "",
               "needs values for In and NotIn, and only for them");
  requirement.negated = relation == "NotIn" || relation == "DoesNotExist";
  return requirement;
}

}  // namespace

bool Selector::Selects(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& each) {
    const auto label = labels.find(each.key);
    const bool found =
        label != labels.end() && (each.values.empty() || std::ranges::count(each.values, label->second) > 0);
    return found != each.negated;
  });
}

std::string Selector::Query() const {
  std::string query;
  for (const auto& [key, negated, values] : requirements) {
    if (!query.empty()) query += ',';
    query += negated && values.empty() ? "!" + key : key;
    if (values.empty()) continue;
    query += negated ? " notin (" : " in (";
    for (const std::string& value : values) query += value + ",";
    query.back() = ')';
  }
  return query;
}

Selector ReadSelector(Fields& fields) {
  Selector selector;
  Labels labels;
  fields.Read("matchLabels", labels);
  for (const auto& [key, value] : labels) selector.requirements.push_back({.key = key, .values = {value}});
  fields.Each(
      "matchExpressions", [&](Fields& each) { selector.requirements.push_back(ReadRequirement(each)); }, 64);
  return selector;
}

}  // namespace spillway
