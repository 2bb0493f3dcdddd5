// Converts a Deployment, with its autoscaler and its Services.

#include "lib/convert/autoscalers.h"
#include "lib/convert/pods.h"
#include "lib/convert/ports.h"
#include "lib/convert/workload.h"

namespace spillway::convert {
namespace {

void ReadRollout(Original& deployment, Workload& workload) {
  if (deployment.Peek("/spec/strategy/rollingUpdate/maxUnavailable").is_number_integer())
    workload.spec["rollout"] = deployment.TakeEach("/spec/strategy/rollingUpdate", {"maxUnavailable"});
  deployment.TakeDefaults("/spec/strategy", {{"type", "RollingUpdate"}});
  deployment.TakeDefaults("/spec/strategy/rollingUpdate", {{"maxSurge", "25%"}, {"maxUnavailable", "25%"}});
  constexpr std::string_view kSurges =
      "Spillway starts a replica before it stops one; with no spare device, set rollout.maxUnavailable";
  deployment.DropRest("/spec/strategy/rollingUpdate", {{"maxSurge", kSurges}, {"maxUnavailable", kSurges}});
  deployment.DropRest("/spec/strategy", {{"type", kSurges}});
}

}  // namespace

Result<Workload> ReadDeployment(Original& original, const Neighbours& neighbours, const Options& options) {
  if (!options.storage_uri.empty() || !options.downloader_image.empty())
    return Fail("--storage-uri and --downloader-image are only for KServe");
  if (original.Peek("/spec/template/spec/containers").empty())
    return Fail("spec.template.spec.containers: needs at least one container");
  if (original.Peek("/spec/selector").empty()) return Fail("spec.selector: is required");
  const Result<Selector> selector = SelectorOf(original.Take("/spec/selector"));
  if (!selector.ok()) return selector.error();

  Workload workload{.target = original.TakeText("/metadata/name"),
                    .selector = *selector,
                    .pod = original.Take("/spec/template"),
                    .protocol = {"Http"}};
  if (const Result<> read = ReadPorts(original, neighbours, options, workload); !read.ok())
    return read.error();
  // An autoscaler sets `replicas`, not the user.
  if (ReadAutoscalers(original, neighbours, workload)) original.Take("/spec/replicas");
  ReadRollout(original, workload);
  original.TakeDefaults("/spec", {{"revisionHistoryLimit", 10}, {"progressDeadlineSeconds", 600}});
  original.DropRest("/spec", {{"replicas", "Spillway sizes the fleet; `limits` can bound it"}});
  return workload;
}

}  // namespace spillway::convert
