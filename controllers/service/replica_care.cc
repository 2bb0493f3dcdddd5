#include "controllers/service/replica_care.h"

#include <algorithm>

namespace spillway {
namespace {

// A replica that stops being Ready has its start-up time plus this delay to become Ready again.
constexpr Seconds kRestartDelay = 10s;
// The delay for a replica that has never been Ready while others of its group are. It may still be
// pulling its image.
constexpr Seconds kFirstStartDelay = 10min;
// A replica that is not Ready is kept for this long after a stand-in was planned, in case it recovers.
constexpr Seconds kUnreadyKept = 1min;
// By its fourth ejection a replica has failed three trials, over half a minute or more.
constexpr int kEjectionsToReplace = 4;
// The wait between replacements, which doubles with each one within the hour. If the new replicas fail too,
// the pods are not the cause.
constexpr Backoff::Schedule kBetweenReplacements{.first = 30s, .longest = 30min};

bool IsAt(std::string_view address, const PodObject& pod) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return host == pod.address || host == std::format("[{}]", pod.address);
}

}  // namespace

std::map<std::string, int> ReplicaCare::Watch(const Plan& plan, const Pods& pods, TimePoint now) {
  std::set<std::string> serving;
  for (const auto& pod : pods) {
    if (pod->ready && !pod->terminating) serving.insert(pod->group);
  }
  std::map<std::string, int> unready;
  std::map<std::string, Record> before = std::exchange(records_, {});
  for (const auto& pod : pods) {
    const Group* group = plan.FindGroup(pod->group);
    const auto node = cluster_.nodes.Find(pod->node);
    // The pool's controller replaces the replicas of a node that is lost.
    if (group == nullptr || pod->terminating || !node || !node->ready) continue;
    Record& record = records_[pod->name] = before[pod->name];
    if (pod->ready) {
      record = {.was_ready = true};
      continue;
    }
    record.unready_since = std::min(record.unready_since, now);
    const Seconds allowed = group->startup + (record.was_ready ? kRestartDelay : kFirstStartDelay);
    if (now - record.unready_since < allowed || (!record.was_ready && !serving.contains(pod->group)))
      continue;
    record.ailing_since = std::min(record.ailing_since, now);
    ++unready[pod->group];
  }
  return unready;
}

Result<> ReplicaCare::Replace(const Plan& plan, const Pods& pods, const Observation& observation,
                              TimePoint now) {
  if (pause_.IsWaiting(now)) return {};
  for (const auto& pod : pods) {
    const Group* group = plan.FindGroup(pod->group);
    const std::string why =
        group == nullptr || pod->terminating ? "" : WhyReplace(*pod, *group, observation, now);
    if (why.empty()) continue;
    if (Result<> deleted = kube::UnlessGone(client_.Delete(kube::kPods.Path(pod->ns, pod->name)));
        !deleted.ok())
      return deleted;
    if (now - replaced_at_ > 1h) pause_.Succeed();
    pause_.Fail(now, kBetweenReplacements);
    replaced_at_ = now;
    events_.Record(service_,
                   {.warning = true,
                    .reason = "ReplicaReplaced",
                    .note = std::format("Pod {}, of revision {} of {}, {}.", pod->name, group->revision,
                                        group->variant, why)},
                   now);
    break;
  }
  return {};
}

std::string ReplicaCare::WhyReplace(const PodObject& pod, const Group& group, const Observation& observation,
                                    TimePoint now) const {
  const auto record = records_.find(pod.name);
  if (record != records_.end() && now - record->second.ailing_since > group.startup + kUnreadyKept)
    return "stayed not Ready";
  if (!observation.statistics || pod.address.empty()) return "";
  const bool is_sick = std::ranges::any_of(observation.statistics->ejected, [&](const auto& entry) {
    return IsAt(entry.first, pod) && entry.second.times >= kEjectionsToReplace;
  });
  return is_sick ? "went on failing, hanging or lagging behind its peers" : "";
}

// A kubelet sleeps through the whole preStop hook, whatever grace period it is given afterwards.
// Only removing the pod from the API frees its node. That is safe on a node that is being emptied,
// because no other pod will come and take the pod's memory.
Result<> ReplicaCare::Release(const Pods& pods, const Observation& observation) {
  if (!observation.statistics || !observation.statistics->in_use) return {};
  const std::set<std::string>& in_use = *observation.statistics->in_use;
  for (const auto& pod : pods) {
    if (!pod->terminating || pod->group.empty() || pod->address.empty() || pod->has_own_stop_hook) continue;
    const auto node = cluster_.nodes.Find(pod->node);
    const auto is_its = [&](const std::string& address) { return IsAt(address, *pod); };
    if (!node || node->draining_for.empty() || std::ranges::any_of(in_use, is_its)) continue;
    const std::string path = kube::WithQuery(kube::kPods.Path(pod->ns, pod->name), "gracePeriodSeconds", "0");
    if (Result<> deleted = kube::UnlessGone(client_.Delete(path)); !deleted.ok()) return deleted;
  }
  return {};
}

}  // namespace spillway
