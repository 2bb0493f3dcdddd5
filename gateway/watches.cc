#include "gateway/watches.h"

#include "lib/api/gateway_sharing.h"

namespace spillway::gateway {
namespace {

using OnChange = std::function<void(std::string)>;

kube::Cache<Json>::Options WatchingServices(const RunOptions& options, const OnChange& on_change) {
  const std::string all = kube::kInferenceServices.Collection(options.ns);
  return {.collection = options.is_shared()
                            ? all
                            : kube::WithQuery(all, "fieldSelector", "metadata.name=" + options.service),
          .trim = [&options](const Json& service) -> std::optional<Json> {
            if (options.is_shared() && !PlacementIn(service).shared.contains(options.set))
              return std::nullopt;
            return std::optional<Json>(std::in_place, service);
          },
          .on_change =
              [on_change](const Json* before, const Json* after) {
                on_change(TextAt(after == nullptr ? *before : *after, "/metadata/name"));
              },
          .on_synced = [on_change] { on_change(""); }};
}

kube::Cache<Pod>::Options WatchingPods(const RunOptions& options, const OnChange& on_change) {
  const std::string selector =
      options.is_shared() ? kServiceLabel : std::format("{}={}", kServiceLabel, options.service);
  return {.collection = kube::WithQuery(kube::kPods.Collection(options.ns), "labelSelector", selector),
          .trim = ReadPod,
          .index = [](const Pod& pod) { return pod.service; },
          .on_change =
              [on_change](const Pod* before, const Pod* after) {
                const std::string& service = (after == nullptr ? before : after)->service;
                on_change(service.starts_with(kSharedLabelPrefix) ? "" : service);
              },
          .on_synced = [on_change] { on_change(""); }};
}

}  // namespace

Watches::Watches(kube::Client& client, const RunOptions& options, const OnChange& on_change)
    : options_(options),
      services_(client, WatchingServices(options, on_change)),
      pods_(client, WatchingPods(options, on_change)) {}

void Watches::Start() {
  services_.Start();
  pods_.Start();
}

void Watches::Stop() {
  services_.Stop();
  pods_.Stop();
}

void Watches::Recheck() {
  services_.Recheck();
  pods_.Recheck();
}

std::vector<std::string> Watches::Services() const {
  std::vector<std::string> names;
  for (const auto& service : services_.All()) names.push_back(TextAt(*service, "/metadata/name"));
  return names;
}

kube::Cache<Json>::Pointer Watches::Find(const std::string& service) const {
  return services_.Find(kube::Key(options_.ns, service));
}

std::vector<Pod> Watches::PodsOf(const std::string& service) const {
  std::vector<Pod> pods;
  for (const auto& pod : pods_.Indexed(service)) {
    if (!pod->is_gateway || !options_.is_shared()) pods.push_back(*pod);
  }
  if (!options_.is_shared()) return pods;
  for (const auto& pod : pods_.Indexed(LabelOfSet(options_.set))) pods.push_back(*pod);
  return pods;
}

bool Watches::IsRunning(const std::string& pod) const {
  const auto known = pods_.Find(kube::Key(options_.ns, pod));
  return known && !known->deleting;
}

}  // namespace spillway::gateway
