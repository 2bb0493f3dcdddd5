#include "lib/convert/neighbours.h"

#include <algorithm>

#include "lib/convert/pods.h"
#include "lib/text/text_file.h"

namespace spillway::convert {

Result<Neighbours> Neighbours::In(const std::string& ns, bool live, Sources& sources) {
  constexpr int kForbidden = 403;
  Neighbours neighbours;
  neighbours.complete_ = live;
  for (const Kind& kind : {kService, kBudget, kScaledObject, kAutoscaler, kDeployment}) {
    Result<std::vector<Json>> found = live ? sources.InCluster(kind, ns) : sources.InFiles(kind, ns);
    // Few roles mention KEDA, and the HorizontalPodAutoscaler that it makes has the bounds too.
    if (!found.ok() && found.error().code == kForbidden && kind.name == kScaledObject.name) continue;
    if (!found.ok()) return found.error();
    for (Json& object : *found) {
      if (const Result<> added = neighbours.Add(kind, std::move(object)); !added.ok()) return added.error();
    }
  }
  for (const Json& map : sources.InFiles(kConfigMap, ns))
    neighbours.config_maps_[TextAt(map, "/metadata/name")] = At(map, "/data");
  return neighbours;
}

Result<> Neighbours::Add(const Kind& kind, Json object) {
  labels_[{kind.name, TextAt(object, "/metadata/name")}] = LabelsOf(object);
  if (kScaledObject.Has(object) || kAutoscaler.Has(object)) {
    // KEDA lets the target's kind be left out, or be in any case.
    const std::string target_kind = Lowercase(TextAt(object, "/spec/scaleTargetRef/kind"));
    const std::string target = TextAt(object, "/spec/scaleTargetRef/name");
    if (target_kind.empty() || target_kind == "deployment") autoscalers_[target].push_back(std::move(object));
    return {};
  }
  const Json& given = At(object, "/spec/selector");
  // An empty selector means no pod to a Service, and every pod to a budget.
  if (kDeployment.Has(object) || given.is_null() || (given.empty() && kService.Has(object))) return {};
  Result<Selector> selector = SelectorOf(given);
  if (!selector.ok()) return Fail("{}: {}", TitleOf(object), selector.error().message);
  selecting_.push_back({std::move(object), *std::move(selector)});
  return {};
}

std::vector<Neighbours::Selecting> Neighbours::ThatSelect(const Json& pod) const {
  const Labels labels = LabelsOf(pod);
  std::vector<Selecting> found;
  std::ranges::copy_if(selecting_, std::back_inserter(found),
                       [&](const Selecting& each) { return each.selector.Selects(labels); });
  return found;
}

std::vector<Json> Neighbours::ThatSize(const std::string& deployment) const {
  const auto found = autoscalers_.find(deployment);
  return found == autoscalers_.end() ? std::vector<Json>() : found->second;
}

const Labels* Neighbours::Find(const Kind& kind, const std::string& name) const {
  const auto found = labels_.find({kind.name, name});
  return found == labels_.end() ? nullptr : &found->second;
}

Json Neighbours::WithVariables(Json container) const {
  const auto data_of = [&](const Json& source, std::string_view pointer) {
    const auto found = config_maps_.find(TextAt(source, pointer));
    return found == config_maps_.end() || !found->second.is_object() ? nullptr : &found->second;
  };
  Json variables = Json::array();
  Json unread = Json::array();
  for (const Json& source : At(container, "/envFrom")) {
    const Json* data = data_of(source, "/configMapRef/name");
    if (data == nullptr) {
      unread.push_back(source);
      continue;
    }
    for (const auto& [key, value] : data->items())
      variables.push_back({{"name", TextAt(source, "/prefix") + key}, {"value", value}});
  }
  for (const Json& variable : At(container, "/env")) {
    const Json* data = data_of(variable, "/valueFrom/configMapKeyRef/name");
    const std::string key = TextAt(variable, "/valueFrom/configMapKeyRef/key");
    const bool is_given = data != nullptr && data->contains(key);
    variables.push_back(is_given ? Json{{"name", At(variable, "/name")}, {"value", data->at(key)}}
                                 : variable);
  }
  container.update({{"env", std::move(variables)}, {"envFrom", std::move(unread)}});
  return container;
}

}  // namespace spillway::convert
