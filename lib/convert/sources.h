#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/kube/client.h"

namespace spillway::convert {

// A kind of Kubernetes object that a conversion reads.
struct Kind {
  std::string_view name;
  kube::Resource resource;
  bool namespaced = true;

  // Whether `object` is of this kind, in any version of its API group.
  [[nodiscard]] bool Has(const Json& object) const;
};

inline constexpr Kind kDeployment{"Deployment", kube::kDeployments};
inline constexpr Kind kService{"Service", kube::kServices};
inline constexpr Kind kBudget{"PodDisruptionBudget", kube::kDisruptionBudgets};
inline constexpr Kind kConfigMap{"ConfigMap", {"v1", "configmaps"}};
inline constexpr Kind kAutoscaler{"HorizontalPodAutoscaler", {"autoscaling/v2", "horizontalpodautoscalers"}};
inline constexpr Kind kScaledObject{"ScaledObject", {"keda.sh/v1alpha1", "scaledobjects"}};
inline constexpr Kind kKServeService{"InferenceService", {"serving.kserve.io/v1beta1", "inferenceservices"}};
inline constexpr Kind kLlmService{"LLMInferenceService",
                                  {"serving.kserve.io/v1alpha1", "llminferenceservices"}};
inline constexpr Kind kRuntime{"ServingRuntime", {"serving.kserve.io/v1alpha1", "servingruntimes"}};
inline constexpr Kind kClusterRuntime{
    "ClusterServingRuntime", {"serving.kserve.io/v1alpha1", "clusterservingruntimes"}, false};
inline constexpr Kind kStorageContainer{
    "ClusterStorageContainer", {"serving.kserve.io/v1alpha1", "clusterstoragecontainers"}, false};

// The objects to convert, and those around them. The cluster is only read, and only when it is asked for.
// Every object of the kinds above has no nulls, and all but a ConfigMap have passed CheckShape.
class Sources {
 public:
  explicit Sources(kube::ClusterChoice cluster) : cluster_(std::move(cluster)) {}

  // An object replaces an earlier one of the same name. One with no namespace takes that of -n, if any.
  Result<> ReadFiles(const std::vector<std::string>& paths);
  [[nodiscard]] const std::vector<Json>& files() const { return files_; }
  // The files' objects of `kind` in `ns`. An object with no namespace counts as being in every namespace.
  [[nodiscard]] std::vector<Json> InFiles(const Kind& kind, std::string_view ns) const;

  // The cluster's objects of `kind` in `ns`, or in the namespace that the flags choose if `ns` is empty. A
  // kind that the cluster lacks has no objects.
  Result<std::vector<Json>> InCluster(const Kind& kind, std::string_view ns);
  Result<Json> Fetch(const Kind& kind, std::string_view name);

 private:
  Result<> Connect();

  kube::ClusterChoice cluster_;
  std::vector<Json> files_;
  std::unique_ptr<kube::Client> client_;
  std::string cluster_ns_;
};

}  // namespace spillway::convert
