#pragma once

#include <set>
#include <string>
#include <vector>

#include "lib/api/capacity_pool.h"
#include "lib/api/inference_service.h"
#include "lib/kube/paths.h"

namespace spillway {

// An object that the operator applies for a service.
struct Child {
  kube::Resource kind;
  Json object;
  // Set for a Deployment: the name of its pods' ServiceAccount, which is an earlier child. If that account is
  // recreated, the pods' tokens become invalid, so the pods are restarted.
  std::string account;
};

// A child with its identity, Spillway's labels and `service` as its owner. `body` is the rest of the object.
Child MakeChild(const InferenceService& service, const kube::Resource& resource, std::string_view kind,
                std::string_view name, const Labels& labels, Json body);

// A headless Service for the pods that `selector` picks. Spillway calls pods by address, and a service mesh
// secures such calls only if a Service lists the pod and the port.
Child MeshService(const InferenceService& service, std::string_view name, const Labels& selector,
                  const std::set<int>& ports);

// The labels that select a service's pods of one role.
Labels RoleLabels(const InferenceService& service, std::string_view role);

}  // namespace spillway
