#include "profiler/bench/pod_host.h"

#include <algorithm>

#include "lib/api/profiling_report.h"
#include "lib/kube/cache.h"
#include "lib/kube/clock.h"
#include "lib/kube/conditions.h"

namespace spillway {
namespace {

using profiler::Failure;

// The failure that a container's status shows, if any.
std::optional<Failure> FaultOf(const Json& container) {
  const std::string name = TextAt(container, "/name");
  for (const char* state : {"/state/terminated", "/lastState/terminated"}) {
    const Json& end = At(container, state);
    if (end.is_null()) continue;
    if (TextAt(end, "/reason") == "OOMKilled") {
      return Failure{.reason = profiler::kOutOfMemory,
                     .detail = "container " + name + " was killed for memory"};
    }
    return Failure{
        .reason = "Crashed",
        .detail = std::format("container {} ended with status {}", name, NumberAt(end, "/exitCode"))};
  }
  const std::string reason = TextAt(container, "/state/waiting/reason");
  if (reason != "ImagePullBackOff" && reason != "InvalidImageName" && reason != "CreateContainerConfigError")
    return std::nullopt;
  return Failure{.reason = "NotReady",
                 .detail = std::format("{}: {}", reason, TextAt(container, "/state/waiting/message"))};
}

class PodHost : public profiler::Host {
 public:
  PodHost(kube::Client& client, const std::string& ns, const std::string& group,
          std::vector<Group> candidates, Seconds wait_for_room, AskForReplica ask)
      : candidates_(std::move(candidates)),
        wait_for_room_(wait_for_room),
        ask_(std::move(ask)),
        pods_(client, {.collection = kube::WithQuery(kube::kPods.Collection(ns), "labelSelector",
                                                     std::format("{}={}", kGroupLabel, group)),
                       .trim = [](const Json& pod) { return std::optional(pod); }}) {
    pods_.Start();
  }

  Result<> Start(const profiler::Setup& setup) override {
    const auto candidate = std::ranges::find_if(candidates_, [&](const Group& each) {
      return each.resources == setup.resources && each.concurrency == setup.concurrency;
    });
    if (candidate == candidates_.end()) return Fail("{} is not a candidate", setup.Name());
    port_ = candidate->port;
    // Name the trial by the time, so that it differs from the trials before a restart of this Job.
    trial_ = kube::FormatMicroTime(std::chrono::system_clock::now());
    key_.clear();
    refused_since_ = kNever;
    ask_(candidate->name, trial_);
    return {};
  }

  std::optional<net::Access> Address() override {
    const auto pod = Pod();
    if (!pod || !kube::IsTrue(At(*pod, "/status/conditions"), "Ready")) return std::nullopt;
    const Url url{.host = TextAt(*pod, "/status/podIP"), .port = port_};
    return net::Access{.url = "http://" + url.Authority()};
  }

  // The wait for a node is the pool's start-up, not the replica's.
  std::optional<Seconds> Age() override { return Pod() ? kube::SteadyNow() - placed_ : 0s; }

  std::optional<Failure> Fault(bool suspected) override {
    const TimePoint give_up = kube::SteadyNow() + (suspected ? 10s : 0s);
    std::optional<Failure> fault = FaultNow();
    while (!fault && kube::SteadyNow() < give_up && kube::Sleep(100ms, {})) fault = FaultNow();
    return fault;
  }

 private:
  [[nodiscard]] bool IsOfThisTrial(const Json& pod) const {
    const Json& annotations = At(pod, "/metadata/annotations");
    return annotations.is_object() && annotations.value(kTrialAnnotation, "") == trial_;
  }

  std::optional<Failure> LackOfRoom() {
    for (const auto& pod : pods_.All()) {
      const Json& conditions = At(*pod, "/status/conditions");
      const auto refusal = std::ranges::find(conditions, "Unschedulable",
                                             [](const Json& each) { return TextAt(each, "/reason"); });
      if (!IsOfThisTrial(*pod) || refusal == conditions.end()) continue;
      refused_since_ = std::min(refused_since_, kube::SteadyNow());
      if (placed_ != TimePoint() && kube::SteadyNow() - refused_since_ > wait_for_room_)
        return Failure{.reason = "NoRoom", .detail = "no node has room: " + TextAt(*refusal, "/message")};
    }
    return std::nullopt;
  }

  // The trial's pod, once it has a node. Later calls return the same pod, or null if it has gone.
  std::shared_ptr<const Json> Pod() {
    if (!key_.empty()) return pods_.Find(key_);
    for (const auto& pod : pods_.All()) {
      if (!IsOfThisTrial(*pod) || TextAt(*pod, "/spec/nodeName").empty()) continue;
      key_ = kube::KeyOf(*pod);
      placed_ = kube::SteadyNow();
      return pod;
    }
    return nullptr;
  }

  std::optional<Failure> FaultNow() {
    const auto pod = Pod();
    if (key_.empty()) return LackOfRoom();
    if (!pod || !At(*pod, "/metadata/deletionTimestamp").is_null() ||
        TextAt(*pod, "/status/reason") == "Evicted") {
      return Failure{.reason = profiler::kTakenAway};
    }
    for (const Json& container : At(*pod, "/status/containerStatuses")) {
      if (std::optional<Failure> fault = FaultOf(container)) return fault;
    }
    return std::nullopt;
  }

  std::vector<Group> candidates_;
  Seconds wait_for_room_;
  AskForReplica ask_;
  std::string trial_;
  int port_ = 0;
  std::string key_;
  TimePoint placed_;  // When the latest pod to find a node did so.
  TimePoint refused_since_ = kNever;
  kube::Cache<Json> pods_;
};

}  // namespace

std::unique_ptr<profiler::Host> MakePodHost(kube::Client& client, const std::string& ns,
                                            const std::string& group, std::vector<Group> candidates,
                                            Seconds wait_for_room, AskForReplica ask) {
  return std::make_unique<PodHost>(client, ns, group, std::move(candidates), wait_for_room, std::move(ask));
}

}  // namespace spillway
