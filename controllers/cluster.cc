#include "controllers/cluster.h"

#include "lib/api/names.h"

namespace spillway {
namespace {

// Changes come in bunches, such as when a Deployment grows, and one pass serves them all.
constexpr Seconds kSettle = 100ms;

std::string Selecting(const kube::Resource& kind, const std::string& selector, std::string_view ns = {}) {
  return kube::WithQuery(kind.Collection(ns), "labelSelector", selector);
}

constexpr auto kServiceKey = [](const auto& object) { return kube::Key(object.ns, object.service); };

// Returns a cache callback that calls `react` on the old and on the new version of a changed object.
auto OnEither(auto react) {
  return [react](const auto* before, const auto* after) {
    if (before != nullptr) react(*before);
    if (after != nullptr) react(*after);
  };
}

// Whether the object was created, deleted or edited, as opposed to only having its status changed.
bool WasEdited(const auto* before, const auto* after) {
  return before == nullptr || after == nullptr || before->generation != after->generation ||
         before->subject.uid != after->subject.uid;
}

}  // namespace

Cluster::Cluster(kube::Client& client, std::string_view ns)
    : services(client, {.collection = kube::kInferenceServices.Collection(ns),
                        .trim = TrimService,
                        .index = [](const ServiceObject& service) { return service.subject.ns; },
                        .on_change = std::bind_front(&Cluster::OnServiceChanged, this)}),
      pools(client, {.collection = kube::kCapacityPools.Collection(),
                     .trim = TrimPool,
                     .on_change =
                         [this](const PoolObject* before, const PoolObject* after) {
                           if (WasEdited(before, after)) QueueAll();
                         }}),
      profiles(client, {.collection = kube::kModelProfiles.Collection(ns),
                        .trim = TrimProfile,
                        .index = kServiceKey,
                        .on_change = OnEither([this](const ModelProfile& profile) {
                          service_queue.Add(kServiceKey(profile), kSettle);
                        })}),
      own_pods(client, {.collection = Selecting(kube::kPods, kServiceLabel),
                        .trim = TrimPod,
                        .index = kServiceKey,
                        .on_change = OnEither([this](const PodObject& pod) {
                          if (pod.ready) service_queue.Add(kServiceKey(pod), kSettle);
                          if (!pod.pool.empty()) pool_queue.Add(pod.pool, kSettle);
                          QueuePoolsOf(nodes.Find(pod.node).get());
                        })}),
      other_pods(client, {.collection = Selecting(kube::kPods, std::string("!") + kServiceLabel),
                          .trim = TrimPod,
                          .index = [](const PodObject& pod) { return pod.node; },
                          .on_change = OnEither(
                              [this](const PodObject& pod) { QueuePoolsOf(nodes.Find(pod.node).get()); })}),
      other_budgets(client,
                    {.collection = Selecting(kube::kDisruptionBudgets, std::string("!") + kServiceLabel, ns),
                     .trim = TrimBudget,
                     .index = [](const BudgetObject& budget) { return budget.ns; }}),
      nodes(client, {.collection = kube::kNodes.Collection(),
                     .trim = TrimNode,
                     .on_change = OnEither([this](const NodeObject& node) { QueuePoolsOf(&node); })}),
      imports(client,
              {.collection = Selecting(kube::kTrafficHistories, kImportedLabel, ns),
               .trim = [](const Json& object) { return TextAt(object, "/metadata/resourceVersion"); }}),
      namespaces(client,
                 {.collection = kube::Resource{.api_version = "v1", .plural = "namespaces"}.Collection(),
                  .trim = TrimNamespace}),
      priority_classes(
          client,
          {.collection = kube::Resource{.api_version = "scheduling.k8s.io/v1", .plural = "priorityclasses"}
                             .Collection(),
           .trim = [](const Json& object) {
             return PriorityClassObject{.value = static_cast<int>(NumberAt(object, "/value"))};
           }}) {
  for (const kube::Resource& kind : kChildKinds) {
    children_.try_emplace(
        kind.plural, client,
        kube::Cache<ChildObject>::Options{.collection = Selecting(kind, kServiceLabel, ns),
                                          .trim = TrimChild,
                                          .index = kServiceKey,
                                          .on_change = OnEither([this](const ChildObject& child) {
                                            service_queue.Add(kServiceKey(child), kSettle);
                                            if (!child.pool.empty()) pool_queue.Add(child.pool, kSettle);
                                          })});
  }
  services.Start();
  pools.Start();
  profiles.Start();
  nodes.Start();
  imports.Start();
  own_pods.Start();
  other_pods.Start();
  other_budgets.Start();
  namespaces.Start();
  priority_classes.Start();
  for (auto& [plural, cache] : children_) cache.Start();
}

Cluster::~Cluster() {
  // Stop these caches before any is destroyed, because their callbacks read other caches.
  own_pods.Stop();
  other_pods.Stop();
  nodes.Stop();
  pools.Stop();
}

bool Cluster::synced() const {
  return services.synced() && pools.synced() && profiles.synced() && own_pods.synced() &&
         other_pods.synced() && other_budgets.synced() && nodes.synced() && namespaces.synced() &&
         priority_classes.synced() &&
         std::ranges::all_of(children_, [](const auto& entry) { return entry.second.synced(); });
}

const kube::Cache<ChildObject>& Cluster::ChildCache(const kube::Resource& kind) const {
  return children_.at(kind.plural);
}

CapacityPools Cluster::Pools() const {
  CapacityPools valid;
  for (const auto& pool : pools.All()) {
    if (pool->spec.ok()) valid[pool->subject.name] = pool->Real();
  }
  return valid;
}

CapacityPools Cluster::PoolsFor(const InferenceService& service, const Plan& plan) const {
  CapacityPools found;
  const auto look_up = [&](const std::string& name) {
    const auto pool = pools.Find(name);
    if (!pool || !pool->spec.ok() || found.contains(name)) return;
    (found[name] = pool->Real()).closed = WhyClosed(*pool, service.ns);
  };
  for (const Variant& variant : service.variants) {
    std::ranges::for_each(variant.pools, look_up);
    std::ranges::for_each(variant.endpoints, look_up, &Endpoint::pool);
  }
  std::ranges::for_each(plan.groups, look_up, &Group::pool);
  return found;
}

std::string Cluster::WhyClosed(const PoolObject& pool, const std::string& ns) const {
  if (pool.deleting) return "is being deleted";
  const Selector& selector = pool.spec->namespace_selector;
  const auto home = namespaces.Find(ns);
  if (selector.requirements.empty() || (home && selector.Selects(home->labels))) return "";
  return "does not admit namespace " + ns;
}

std::vector<ModelProfile> Cluster::ProfilesOf(const InferenceService& service) const {
  std::vector<ModelProfile> found;
  for (const auto& profile : profiles.Indexed(kube::Key(service.ns, service.name))) found.push_back(*profile);
  return found;
}

Children Cluster::GroupsOf(const std::string& service) const {
  Children deployments = ChildCache(kube::kDeployments).Indexed(service);
  std::erase_if(deployments, [](const auto& each) { return each->group.empty(); });
  return deployments;
}

int Cluster::PriorityOf(const InferenceService& service) const {
  std::optional<int> lowest;
  for (const Variant& variant : service.variants) {
    if (variant.pools.empty()) continue;
    const auto named = priority_classes.Find(TextAt(variant.pod_template, "/spec/priorityClassName"));
    const int priority = named ? named->value : 0;
    lowest = std::min(lowest.value_or(priority), priority);
  }
  return lowest.value_or(0);
}

void Cluster::OnServiceChanged(const ServiceObject* before, const ServiceObject* after) {
  const bool was_edited = WasEdited(before, after);
  if (was_edited || before->gateways != after->gateways || before->approved != after->approved)
    OnEither([this](const ServiceObject& service) { Queue(service); })(before, after);
  if (after == nullptr || (before != nullptr && before->plan.groups == after->plan.groups)) return;
  for (const Group& group : after->plan.groups) pool_queue.Add(group.pool);
}

void Cluster::Queue(const ServiceObject& service) {
  const kube::Subject& subject = service.subject;
  service_queue.Add(kube::Key(subject.ns, subject.name));
  for (const std::string& set : service.gateways.shared)
    service_queue.Add(kube::Key(subject.ns, LabelOfSet(set)), kSettle);
}

Pods Cluster::GatewaysOf(const std::string& ns, const std::string& label) const {
  Pods pods = own_pods.Indexed(kube::Key(ns, label));
  std::erase_if(pods, [](const auto& pod) { return !pod->is_gateway; });
  return pods;
}

void Cluster::QueueAll() {
  for (const auto& service : services.All()) Queue(*service);
  for (const auto& pool : pools.All()) pool_queue.Add(pool->subject.name);
}

void Cluster::QueuePoolsOf(const NodeObject* node) {
  if (node == nullptr) return;
  for (const auto& pool : pools.All()) {
    if (pool->spec.ok() && pool->spec->nodes && Matches(pool->spec->nodes->selector, node->labels)) {
      pool_queue.Add(pool->subject.name, kSettle);
    }
  }
}

}  // namespace spillway
