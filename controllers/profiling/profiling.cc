#include "controllers/profiling/profiling.h"

#include <algorithm>
#include <cmath>

#include "controllers/profiling/candidates.h"
#include "lib/api/profiling_report.h"
#include "lib/kube/clock.h"
#include "lib/text/encodings.h"

namespace spillway {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ProfilingPass::Run, id, variant, pool, endpoint, state,
                                                percent, message, started, finished, cost)

namespace {

using Run = ProfilingPass::Run;

constexpr const char* kRunning = "Running";
constexpr const char* kDone = "Done";
constexpr const char* kFailed = "Failed";

// The time allowed for a Job to notice its deadline and report, or for a cache to show a new profile.
constexpr Seconds kGrace = 30s;
// The time for the scheduler to see the room that the last trial has left.
constexpr Seconds kLastTrialLeaves = 10s;
constexpr size_t kMaxMessageBytes = 1000;

TimePoint TimeOf(const std::string& text) { return ParseTime(text).value_or(TimePoint()); }

std::string Describe(const Run& run) {
  return std::format("variant {} on {}", run.variant,
                     run.endpoint.empty() ? "pool " + run.pool : "endpoint " + run.endpoint);
}

std::optional<ProfilingReport> AskJob(const Pods& pods, const std::string& job) {
  const auto pod = std::ranges::find_if(pods, [&](const auto& each) {
    return each->job == job && !each->terminating && !each->address.empty();
  });
  if (pod == pods.end()) return std::nullopt;
  const Result<Json> reply = AskPod((*pod)->address, kProfilingPath);
  if (!reply.ok()) return std::nullopt;
  try {
    return reply->get<ProfilingReport>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

bool IsTrialWaiting(const Pods& pods) {
  return std::ranges::any_of(
      pods, [](const auto& pod) { return pod->group.starts_with(kTrialGroupPrefix) && pod->node.empty(); });
}

// Whether trying again cannot help. Server-side apply reports an object that breaks its schema as status 500.
bool IsInvalid(const Error& error) {
  return error.code == 400 || error.code == 422 ||
         error.message.find("failed to create typed patch") != std::string::npos;
}

void Replace(std::vector<StatusWriter::Finding>& findings, StatusWriter::Finding finding) {
  std::erase_if(findings, [&](const auto& each) { return each.condition.type == finding.condition.type; });
  findings.push_back(std::move(finding));
}

}  // namespace

ProfilingPass::ProfilingPass(kube::Client& client, const Cluster& cluster, const ServiceObject& object,
                             const Json& status, TimePoint now)
    : client_(client),
      object_(object),
      service_(*object.spec),
      now_(now),
      serving_(At(status, "/profiling/serving")) {
  for (const Json& run : At(status, "/profiling/runs")) runs_.push_back(run.get<Run>());
  if (!service_.profiling) return;
  // Use the node pools as declared. Figures measured from real nodes change as nodes come and go, which would
  // change the candidates of a running Job.
  pools_ = cluster.PoolsFor(service_);
  for (auto& [name, pool] : pools_) {
    if (const auto declared = cluster.pools.Find(name); declared && declared->spec.ok())
      pool.nodes = declared->spec->nodes;
  }
  profiles_ = cluster.ProfilesOf(service_);
  gaps_ = BuildCatalog(service_, pools_, profiles_).gaps;
  // Profile the most accurate variants first, and a variant's endpoints before its node pools. An endpoint is
  // quick to measure, and its cold start shows best before traffic has warmed it.
  std::ranges::stable_sort(gaps_, {}, [&](const Gap& gap) {
    return std::pair(-service_.FindVariant(gap.variant)->accuracy, gap.endpoint.empty());
  });
}

// A run's id, which depends on what is measured and how. An edit to either therefore ends a run in progress,
// or gives a failed run another try.
std::string ProfilingPass::IdOf(const std::string& variant, const std::string& pool,
                                const std::string& endpoint) const {
  const Variant* found = service_.FindVariant(variant);
  if (found == nullptr || !service_.profiling) return "";
  const auto called = std::ranges::find(found->endpoints, endpoint, &Endpoint::name);
  return Fingerprint({service_.uid, variant, found->revision, found->template_hash, pool, endpoint,
                      called == found->endpoints.end() ? "" : called->url,
                      At(object_.source, "/spec/profiling")});
}

std::string ProfilingPass::IdOf(const Gap& gap) const { return IdOf(gap.variant, gap.pool, gap.endpoint); }

bool ProfilingPass::IsAwaited(const Gap& gap) const {
  const auto run = std::ranges::find(runs_, IdOf(gap), &Run::id);
  return run == runs_.end() || run->state != kFailed;
}

const Gap* ProfilingPass::GapOf(const Run& run) const {
  const auto gap = std::ranges::find(gaps_, run.id, [&](const Gap& each) { return IdOf(each); });
  return gap == gaps_.end() ? nullptr : &*gap;
}

ProfilingPass::Allowance ProfilingPass::Left() const {
  Allowance left{.time = service_.profiling->time, .cost = service_.profiling->cost};
  for (const Run& run : runs_) {
    if (run.state == kRunning) continue;
    left.time -= TimeOf(run.finished) - TimeOf(run.started);
    left.cost -= run.cost;
  }
  return left;
}

// A run is charged a whole node by the second, as the pool may have to buy one for it.
double ProfilingPass::NodePrice(const Run& run) const {
  const auto pool = pools_.find(run.pool);
  return pool != pools_.end() && pool->second.nodes ? pool->second.nodes->price_per_hour / kSecondsPerHour
                                                    : 0;
}

ProfilingTask ProfilingPass::TaskOf(const Run& run, const Gap& gap) const {
  Allowance left = Left();
  if (NodePrice(run) > 0) left.time = std::min(left.time, Seconds(left.cost / NodePrice(run)));
  ProfilingTask task{.id = run.id, .deadline = TimeOf(run.started) + left.time, .max_cost = left.cost};
  if (gap.planned) {
    task.candidates.endpoints = {*gap.planned};
  } else {
    const NodePool& pool = *pools_.at(gap.pool).nodes;
    task.candidates.groups =
        Candidates(service_, *service_.profiling, *service_.FindVariant(gap.variant), gap.pool, pool);
    task.wait_for_room =
        kLastTrialLeaves + (pool.scaling == Scaling::kFixed ? 0s : (2 * pool.startup) + 1min);
  }
  return task;
}

void ProfilingPass::Advance(const Pods& pods, const GatewayTemplate& gateway) {
  DropStaleRuns();
  if (!service_.profiling) return;
  const auto running = std::ranges::find(runs_, kRunning, &Run::state);
  // A run is in the status for a pass before its Job exists, so that no Job is ever unaccounted for.
  if (running == runs_.end()) return StartNextRun();
  if (const Result<> served = Serve(*running, pods, gateway); !served.ok())
    running->message = served.error().message;
}

void ProfilingPass::DropStaleRuns() {
  std::erase_if(runs_, [&](const Run& run) {
    const bool edited = run.id != IdOf(run.variant, run.pool, run.endpoint);
    const bool profile_deleted =
        run.state == kDone && GapOf(run) != nullptr && now_ - TimeOf(run.finished) > kGrace;
    const bool needless = run.state != kDone && GapOf(run) == nullptr;
    return (edited || profile_deleted || needless) && (run.state != kRunning || DeleteJob(run).ok());
  });
}

void ProfilingPass::StartNextRun() {
  for (const Gap& gap : gaps_) {
    if (std::ranges::count(runs_, IdOf(gap), &Run::id) > 0) continue;
    runs_.push_back({.id = IdOf(gap),
                     .variant = gap.variant,
                     .pool = gap.pool,
                     .endpoint = gap.endpoint,
                     .state = kRunning,
                     .started = kube::FormatTime(now_)});
    return;
  }
}

Result<> ProfilingPass::Serve(Run& run, const Pods& pods, const GatewayTemplate& gateway) {
  const Gap* gap = GapOf(run);
  if (gap == nullptr) return DeleteJob(run);
  const ProfilingTask task = TaskOf(run, *gap);
  if (!gap->planned && task.candidates.groups.empty()) {
    return Finish(run, false,
                  "No candidate fits a node; lower spec.profiling.cores or the template's requests.");
  }
  const std::string name = JobName(service_, run.id);
  const Result<Json> job = client_.Get(kJobs.Path(service_.ns, name));
  if (job.ok()) return Obey(run, task, *job, pods);
  if (job.error().code != kube::kNotFound) return job.error();
  if (now_ >= task.deadline || task.max_cost <= 0) {
    return Finish(run, false,
                  std::format("The budget is spent; raise spec.profiling.budget. {}", run.message));
  }
  const Child wanted =
      ProfilingJob(service_, task, GatewayPod(GatewaySet::OwnOf(service_), pools_, gateway), now_);
  const Result<Json> created = client_.Create(kJobs.Collection(service_.ns), wanted.object);
  return created.ok() ? Result<>() : created.error();
}

Result<> ProfilingPass::Obey(Run& run, const ProfilingTask& task, const Json& job, const Pods& pods) {
  const std::string name = TextAt(job, "/metadata/name");
  const std::optional<ProfilingReport> report = AskJob(pods, name);
  if (report) {
    // Round the progress to tens, because every change is a status write that the gateways watch.
    run.percent = std::max(run.percent, 10 * static_cast<int>(std::clamp(10 * report->progress, 0.0, 9.0)));
    run.message = report->message.substr(0, kMaxMessageBytes);
    if (!report->finished && IsTrialWaiting(pods))
      run.message = std::format("The replica to be measured is waiting for room on pool {}.", run.pool);
    run.cost = std::max(run.cost, std::ceil(report->calls_cost * 1e3) / 1e3);
  } else {
    run.message = std::format(
        "Job {} does not answer yet. If this lasts, look at its pod and at spec.profiling.samples.", name);
  }
  if (report && report->finished) {
    if (report->shapes.is_null() && report->progress == 0 && IsTrialWaiting(pods)) {
      return Finish(
          run, false,
          std::format("Pool {} had no room for even the smallest replica to be measured. Free some, "
                      "or lower spec.profiling.cores or the template's requests.",
                      run.pool));
    }
    if (report->shapes.is_null()) return Finish(run, false, run.message);
    const Result<> recorded = Apply(MeasuredProfile(service_, *service_.FindVariant(run.variant), run.pool,
                                                    run.endpoint, report->shapes));
    if (recorded.ok()) return Finish(run, true, run.message);
    run.message = recorded.error().message;
  }
  if (now_ > task.deadline + kGrace) {
    return Finish(run, false,
                  std::format("The budget is spent; raise spec.profiling.budget. {}", run.message));
  }

  const std::vector<Group>& candidates = task.candidates.groups;
  const auto wanted = std::ranges::find(candidates, report ? report->candidate : "", &Group::name);
  if (report && wanted != candidates.end()) {
    const Result<> applied =
        Apply(TrialDeployment(service_, task, *wanted, *pools_.at(run.pool).nodes, report->trial, job));
    return applied.ok() || !IsInvalid(applied.error()) ? applied
                                                       : Finish(run, false, applied.error().message);
  }
  // The pool has changed since the Job started. Delete the Job, so that a new one gets candidates that fit.
  return report && !report->candidate.empty() ? DeleteJob(run) : Result<>();
}

Result<> ProfilingPass::Finish(Run& run, bool done, std::string message) {
  if (const Result<> deleted = DeleteJob(run); !deleted.ok()) return deleted;
  run.state = done ? kDone : kFailed;
  run.message = std::move(message);
  run.finished = kube::FormatTime(now_);
  run.cost += std::ceil(NodePrice(run) * (now_ - TimeOf(run.started)).count() * 1e4) / 1e4;
  if (done) run.percent = 100;
  return {};
}

Result<> ProfilingPass::Apply(const Child& child) {
  const Result<Json> stored =
      client_.Apply(child.kind.Path(service_.ns, TextAt(child.object, "/metadata/name")), child.object);
  return stored.ok() ? Result<>() : stored.error();
}

Result<> ProfilingPass::DeleteJob(const Run& run) {
  return kube::UnlessGone(client_.Delete(kJobs.Path(service_.ns, JobName(service_, run.id))));
}

bool ProfilingPass::HasProfile(const Variant& variant) const {
  return std::ranges::any_of(profiles_, [&](const ModelProfile& profile) {
    return profile.Describes(variant) && std::ranges::count(variant.pools, profile.pool) > 0;
  });
}

// The earlier version of the variant at `index`, built from its `earlier` spec, if that must keep serving.
// Returns nullopt if the variant may serve as declared.
std::optional<Variant> ProfilingPass::Predecessor(size_t index, const Json& earlier) const {
  const Variant& variant = service_.variants[index];
  const bool waits = std::ranges::any_of(gaps_, [&](const Gap& gap) {
    return gap.variant == variant.name && (IsAwaited(gap) || (!gap.planned && !HasProfile(variant)));
  });
  if (!waits || variant.pools.empty()) return std::nullopt;
  Json source = object_.source;
  source["spec"]["variants"][index] = earlier;
  const Result<InferenceService> before = ParseInferenceService(source);
  if (!before.ok()) return std::nullopt;
  Variant old = before->variants[index];
  // An earlier version that has no profile is not kept, because the edit may be what fixes it.
  if ((old.revision == variant.revision && old.template_hash == variant.template_hash) || !HasProfile(old))
    return std::nullopt;
  // The endpoints are whatever the user has deployed by now, and take traffic only at the serving revision.
  old.endpoints = variant.endpoints;
  return old;
}

InferenceService ProfilingPass::Admit() {
  InferenceService admitted = service_;
  Json specs = At(object_.source, "/spec/variants");
  for (size_t index = 0; index < specs.size(); ++index) {
    const auto earlier = std::ranges::find_if(
        serving_, [&](const Json& spec) { return At(spec, "/name") == specs[index]["name"]; });
    std::optional<Variant> old = earlier == serving_.end() ? std::nullopt : Predecessor(index, *earlier);
    if (!old) continue;
    held_.push_back(old->name);
    admitted.variants[index] = *std::move(old);
    specs[index] = *earlier;
  }
  serving_ = std::move(specs);
  return admitted;
}

Json ProfilingPass::Status() const {
  if (!service_.profiling && runs_.empty()) return nullptr;
  return {{"runs", runs_}, {"serving", serving_.is_null() ? Json::array() : serving_}};
}

void ProfilingPass::Amend(std::vector<StatusWriter::Finding>& findings) const {
  if (!held_.empty()) {
    Replace(findings,
            Awaits("RolledOut", "AwaitingProfile",
                   std::format("Variant {} serves as it was until its change is profiled.", held_.front())));
  }
  if (gaps_.empty()) return;
  const auto running = std::ranges::find(runs_, kRunning, &Run::state);
  const auto failed = std::ranges::find(runs_, kFailed, &Run::state);
  if (running != runs_.end()) {
    Replace(findings, Awaits("Profiled", "Profiling",
                             std::format("Profiling {}, {}% done; {} to go in all. {}", Describe(*running),
                                         running->percent, gaps_.size(), running->message)));
  } else if (failed != runs_.end() &&
             std::ranges::none_of(gaps_, [&](const Gap& gap) { return IsAwaited(gap); })) {
    Replace(findings, Fails("Profiled", "ProfilingFailed",
                            std::format("Could not profile {}: {} Any edit of spec.profiling tries again.",
                                        Describe(*failed), failed->message)));
  } else {
    Replace(findings, Awaits("Profiled", "Profiling", std::format("{} to go in all.", gaps_.size())));
  }
}

}  // namespace spillway
