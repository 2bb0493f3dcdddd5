#include "controllers/cost/cost_labels.h"

namespace spillway {
namespace {

bool IsInATemplate(const InferenceService& service, const std::string& name, const PodObject& pod) {
  const auto has_it = [&](const Json& pod_template) {
    return At(pod_template, "/metadata/labels").contains(name);
  };
  return pod.group.empty() ? has_it(service.gateway.pod_template)
                           : std::ranges::any_of(service.variants, has_it, &Variant::pod_template);
}

}  // namespace

Result<> CarryLabels(kube::Client& client, const ServiceObject& service,
                     const std::vector<std::string>& names, const Pods& pods) {
  for (const auto& pod : pods) {
    Labels missing;
    for (const std::string& name : names) {
      const auto label = service.labels.find(name);
      if (label != service.labels.end() && !Matches({*label}, pod->labels) &&
          !IsInATemplate(*service.spec, name, *pod))
        missing.insert(*label);
    }
    if (missing.empty() || pod->terminating) continue;
    const Json patch = {{"metadata", {{"labels", missing}}}};
    if (Result<> patched = kube::UnlessGone(client.MergePatch(kube::kPods.Path(pod->ns, pod->name), patch));
        !patched.ok())
      return patched;
  }
  return {};
}

}  // namespace spillway
