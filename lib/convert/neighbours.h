#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/api/selector.h"
#include "lib/convert/sources.h"

namespace spillway::convert {

// The objects in one namespace that may select or size an original's pods, or have a name that Spillway
// wants.
class Neighbours {
 public:
  // A Service or a disruption budget. An empty selector takes every pod.
  struct Selecting {
    Json object;
    Selector selector;
  };

  // Reads them from the cluster if `live`, and else from the files.
  static Result<Neighbours> In(const std::string& ns, bool live, Sources& sources);

  // Whether they are all that the cluster has.
  [[nodiscard]] bool complete() const { return complete_; }
  // The Services and budgets that select `pod`.
  [[nodiscard]] std::vector<Selecting> ThatSelect(const Json& pod) const;
  // The ScaledObjects, and then the HorizontalPodAutoscalers, whose target is this Deployment.
  [[nodiscard]] std::vector<Json> ThatSize(const std::string& deployment) const;
  // The labels of the object of this kind and name, or null if there is none.
  [[nodiscard]] const Labels* Find(const Kind& kind, const std::string& name) const;
  // A copy of `container` whose `env` has what it takes from the files' ConfigMaps.
  [[nodiscard]] Json WithVariables(Json container) const;

 private:
  Result<> Add(const Kind& kind, Json object);

  bool complete_ = false;
  std::vector<Selecting> selecting_;
  std::map<std::string, std::vector<Json>> autoscalers_;               // By Deployment.
  std::map<std::pair<std::string_view, std::string>, Labels> labels_;  // By kind and name.
  std::map<std::string, Json> config_maps_;                            // Their data, by name.
};

}  // namespace spillway::convert
