#pragma once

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

// The labels that select a service's pods of one role.
Labels RoleLabels(const InferenceService& service, std::string_view role);

}  // namespace spillway
