#include "lib/convert/autoscalers.h"

namespace spillway::convert {
namespace {

constexpr std::string_view kByStartUp = "Spillway paces itself by the start-up times";

Json TakeHpa(Original& autoscaler) {
  Json limits = autoscaler.TakeEach("/spec", {"minReplicas", "maxReplicas"});
  autoscaler.DropRest("/spec", {{"metrics", kByObjective},
                                {"targetCPUUtilizationPercentage", kByObjective},
                                {"behavior", kByStartUp}});
  return limits;
}

Json TakeScaledObject(Original& autoscaler) {
  constexpr int kKedasMinimum = 0;
  constexpr int kKedasMaximum = 100;
  const Json given = autoscaler.TakeEach("/spec", {"minReplicaCount", "maxReplicaCount"});
  autoscaler.DropRest("/spec",
                      {{"triggers", kByObjective},
                       {"pollingInterval", kByStartUp},
                       {"advanced", kByStartUp},
                       {"cooldownPeriod", "limits.idleTimeout says how long the last replica is kept"},
                       {"idleReplicaCount", "only limits.minReplicas: 0 lets the last replica go"},
                       {"fallback", "Spillway holds the fleet while it has no statistics"}});
  return {{"minReplicas", given.value("minReplicaCount", kKedasMinimum)},
          {"maxReplicas", given.value("maxReplicaCount", kKedasMaximum)}};
}

}  // namespace

bool ReadAutoscalers(const Original& original, const Neighbours& neighbours, Workload& workload) {
  bool found = false;
  for (const Json& object : neighbours.ThatSize(workload.target)) {
    Original autoscaler = original.Beside(object);
    if (std::exchange(found, true)) {
      // KEDA makes a HorizontalPodAutoscaler of each ScaledObject, which says nothing new.
      if (At(object, "/metadata/ownerReferences/0/kind") != kScaledObject.name)
        autoscaler.Drop("spec", "another autoscaler of the same Deployment gave the bounds");
      continue;
    }
    autoscaler.Take("/spec/scaleTargetRef");
    workload.spec["limits"] = kScaledObject.Has(object) ? TakeScaledObject(autoscaler) : TakeHpa(autoscaler);
    autoscaler.DropMetadata();
    autoscaler.DropRest("");
  }
  return found;
}

}  // namespace spillway::convert
