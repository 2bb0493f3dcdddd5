#include "controllers/service/managed_service.h"

#include <spdlog/spdlog.h>

#include "controllers/cost/cost_labels.h"
#include "controllers/profiling/profiling.h"
#include "controllers/service/replica_children.h"
#include "controllers/service/service_conditions.h"
#include "controllers/service/service_figures.h"
#include "controllers/service/users_budget.h"
#include "lib/kube/clock.h"
#include "planner/market/claims.h"
#include "planner/market/spending_record.h"

namespace spillway {
namespace {

// The fraction of the time for which one service may keep a worker waiting on its pods, so that it cannot
// starve other services. Unused time is saved, up to kMostSaved, so that a brief stall delays nothing.
constexpr double kShareOfWorker = 0.1;
constexpr Seconds kMostSaved = 15s;

}  // namespace

ManagedService::ManagedService(Context& context, const ServiceObject& object, TimePoint now)
    : context_(context),
      subject_(object.subject),
      status_(context.client, context.events, kube::kInferenceServices, object,
              Json::parse(object.status_text)),
      planner_(object.plan, SpendingIn(status_.written(), now),
               ReadRecommendation(At(status_.written(), "/recommendation"))),
      keeper_(context.client, context.cluster, subject_, TextAt(status_.written(), "/childrenHash")),
      gateways_(context.cluster, context.shared, object),
      care_(context.client, context.cluster, context.events, subject_),
      budget_(context.cluster),
      history_(context.client, context.cluster, context.events, subject_),
      published_(object.plan),
      recorded_(status_.written().contains("spending") ? planner_.spending() : Spending()) {
  const bool is_current =
      NumberAt(status_.written(), "/observedGeneration") == static_cast<double>(object.generation);
  if (is_current) reported_at_ = now;
}

Result<kube::Requeue> ManagedService::Reconcile(const ServiceObject& object, TimePoint now) {
  if (!object.spec.ok()) return Refuse(object, object.spec.error().message, now);
  try {
    return Pass(object, now);
  } catch (const Json::type_error& error) {
    // The CRD leaves most of a pod template unchecked, so a field may have the wrong type. The plan that was
    // just made will not run, so restore the published plan's claims in the market.
    Market::Turn turn = context_.market.TakeTurn();
    const ServiceConfig& config = planner_.config();
    context_.market.Record(config.key(), ClaimsOf(config.service, object.plan, config.pools),
                           context_.cluster.PriorityOf(config.service));
    turn.unlock();
    return Refuse(object, std::format("A pod template has a field of the wrong type: {}", error.what()), now);
  }
}

Result<kube::Requeue> ManagedService::Refuse(const ServiceObject& object, const std::string& why,
                                             TimePoint now) {
  const Result<> written = status_.Write(object, Json::object(), {Fails("Ready", "InvalidSpec", why)}, now);
  const Result<> loosened = written.ok() ? budget_.Loosen(context_.client, subject_) : written;
  return loosened.ok() ? Result(kube::Requeue::Never()) : loosened.error();
}

Result<kube::Requeue> ManagedService::Pass(const ServiceObject& object, TimePoint now) {
  ProfilingPass profiling(context_.client, context_.cluster, object, status_.written(), now);
  MemoryKills kills(status_.written());
  const Pods pods = context_.cluster.own_pods.Indexed(kube::Key(subject_.ns, subject_.name));
  Configure(profiling.Admit(), pods, kills);
  const ServiceConfig& config = planner_.config();

  const TimePoint asked = kube::SteadyNow();
  gateways_.Review(config.service, config.pools);
  const Children deployments = context_.cluster.GroupsOf(config.key());
  Result<Observation> observation = Observe(context_.client, context_.cluster, planner_, pods,
                                            gateways_.Gateways(), deployments, keeper_.all_applied());
  if (!observation.ok()) return observation.error();
  Charge(asked, now);
  observation->unready = care_.Watch(planner_.plan(), pods, now);
  observation->approved = object.approved;
  observation->node_cost_per_hour =
      context_.accountant.NodeShareOf({.ns = subject_.ns, .name = subject_.name});
  if (observation->statistics) context_.accountant.NoteCalls(config.service, *observation->statistics);
  history_.Load(planner_, now);
  const Decision decision = planner_.Decide(*observation, context_.market, now);
  context_.prospects.Set(config.key(), decision.prospect);
  history_.Save(planner_, now);

  // Gateways follow the plan in the status. So a group is created before the status lists it, and deleted
  // only after the status has dropped it.
  const Result<> applied = KeepChildren(decision.plan, pods, deployments, now);
  if (applied.ok()) gateways_.NoteApplied();
  const TimePoint advanced = kube::SteadyNow();
  profiling.Advance(pods, context_.gateway);
  Charge(advanced, now);
  for (const std::string& news : kills.Note(config.service, decision.plan, pods))
    context_.events.Record(subject_, {.warning = true, .reason = "OutOfMemory", .note = news}, now);

  std::vector<StatusWriter::Finding> findings =
      Diagnose(config, decision, *observation, gateways_.IsServed(), deployments, applied);
  profiling.Amend(findings);
  Json fields = Report(decision, *observation, kills, now);
  fields.update({{"profiling", profiling.Status()},
                 {"outOfMemory", kills.Status()},
                 {"gateway", gateways_.Status()},
                 {"childrenHash", keeper_.seal()}});
  const Result<> published = Publish(object, std::move(fields), findings, now);
  if (!published.ok()) return published.error();

  // A failure to apply a child is reported in the status, and the next pass tries again.
  if (const Result<> pruned = keeper_.Prune(decision.plan.groups); !pruned.ok()) return pruned.error();
  if (const Result<> released = care_.Release(pods, *observation); !released.ok()) return released.error();
  if (config.service.mode == Mode::kManage) {
    if (const Result<> replaced = care_.Replace(decision.plan, pods, *observation, now); !replaced.ok())
      return replaced.error();
  }
  if (const Result<> carried = CarryLabels(context_.client, object, context_.cost_labels, pods);
      !carried.ok())
    return carried.error();
  return kube::Requeue{.delay = planner_.interval(), .rest = std::max<Seconds>(owed_, 0s)};
}

void ManagedService::Charge(TimePoint began, TimePoint now) {
  const Seconds rested = now - std::exchange(charged_at_, now);
  owed_ =
      std::max(owed_ - rested, -kMostSaved / kShareOfWorker) + ((kube::SteadyNow() - began) / kShareOfWorker);
}

void ManagedService::Configure(InferenceService service, const Pods& pods, const MemoryKills& kills) {
  const ServiceConfig& config = planner_.config();
  SizeFromPods(service, config, pods);
  const CapacityPools pools = context_.cluster.PoolsFor(service, planner_.plan());
  auto profiles = context_.cluster.profiles.Indexed(kube::Key(service.ns, service.name));
  if (config.service == service && config.pools == pools && profiles_ == profiles &&
      memory_kills_ == kills.Status())
    return;

  if (!config.service.variants.empty()) reported_at_.reset();
  applied_for_.reset();
  profiles_ = std::move(profiles);
  memory_kills_ = kills.Status();
  planner_.Configure(service, pools, Profiles(service, kills));
}

std::vector<ModelProfile> ManagedService::Profiles(const InferenceService& service,
                                                   const MemoryKills& kills) const {
  std::vector<ModelProfile> values = context_.cluster.ProfilesOf(service);
  kills.StepBelow(service, values);
  return values;
}

Result<> ManagedService::KeepChildren(const Plan& plan, const Pods& pods, const Children& deployments,
                                      TimePoint now) {
  std::vector<std::string> groups;
  groups.reserve(plan.groups.size());
  for (const Group& group : plan.groups) groups.push_back(group.name);
  const auto& [service, pools, catalog] = planner_.config();
  const std::set<std::string> accounts = AccountsOf(GatewaySet::OwnOf(service), pods);
  const GatewayPlacement placement = gateways_.placement();
  const std::set<std::string> left_alone = GroupsMadeOtherwise(service, deployments);
  const bool has_users_budget = GatewaysHaveUsersBudget(context_.cluster, pods);
  std::optional<Child> budget = budget_.Review(planner_.config(), plan, pods, now);
  Json grounds = Json::array({groups, accounts, placement.serving, gateways_.runs_its_own(), plan.dispatchers,
                              left_alone, has_users_budget, budget ? budget->object["spec"] : Json()});
  if (applied_for_ && *applied_for_ == grounds && keeper_.intact()) return {};

  std::vector<Child> children = GatewayChildren(service, pools, context_.gateway, accounts, placement,
                                                gateways_.runs_its_own(), plan.dispatchers);
  if (has_users_budget) DropBudgets(children);
  std::ranges::move(ReplicaChildren(planner_.config(), plan, left_alone), std::back_inserter(children));
  if (budget) children.push_back(*std::move(budget));
  applied_for_.emplace(std::move(grounds));
  return keeper_.Apply(std::move(children));
}

// Builds the status fields. The traffic figures are refreshed with each new plan, and otherwise considered
// once a minute.
Json ManagedService::Report(const Decision& decision, const Observation& observation,
                            const MemoryKills& kills, TimePoint now) {
  const InferenceService& service = planner_.config().service;
  const Json& before = status_.written();
  Json fields = {{"url", UrlOf(service)}};
  if (decision.plan != published_) fields["plan"] = ToJson(decision.plan);
  const bool is_news = !reported_at_ || published_.message != decision.plan.message;
  if (!is_news && now - *reported_at_ < 1min) return fields;

  Json figures = {{"observed", ToJson(decision.observed, decision.plan)},
                  {"recommendation", nullptr},
                  {"forecast", decision.prospect ? ToJson(*decision.prospect, now) : Json()}};
  if (decision.recommendation) {
    figures["recommendation"] = ToJson(*decision.recommendation);
  } else if (service.mode != Mode::kManage) {
    // Keep the last recommendation, so that its totals survive mode Hold or a missing target.
    figures["recommendation"] = At(before, "/recommendation");
  }
  if (!is_news && !HasMoved(before, figures, service.slo)) {
    // Comparing the figures at every pass would sooner or later mistake noise for a change.
    reported_at_ = now;
    return fields;
  }
  fields.update(figures);
  fields["explanation"] =
      ToJson(planner_.Explain(Profiles(service, kills), observation, context_.market, now));
  return fields;
}

Result<> ManagedService::Publish(const ServiceObject& object, Json fields,
                                 const std::vector<StatusWriter::Finding>& findings, TimePoint now) {
  const Plan& plan = planner_.plan();
  const bool has_figures = fields.contains("observed");
  const Spending& spending = planner_.spending();
  const bool has_spending =
      (has_figures && (spending.LastHour(now) > 0 || recorded_ != Spending())) ||
      IsWorthRecording(recorded_, spending, planner_.config().service.limits.max_cost_per_hour, now);
  if (has_spending) fields["spending"] = ToJson(spending);
  if (Result<> written = status_.Write(object, std::move(fields), findings, now); !written.ok())
    return written;
  if (has_figures) reported_at_ = now;
  if (has_spending) recorded_ = spending;
  const std::string rollout = DescribeRollout(plan, published_);
  const bool was_under_way = !DescribeRollout(published_, published_).empty();
  if (!rollout.empty() && was_under_way && !plan.canary &&
      std::ranges::none_of(plan.groups, &Group::retiring) && plan.message == published_.message) {
    context_.events.Record(subject_, {.reason = "RolledOut", .note = std::format("Rolled out {}.", rollout)},
                           now);
  }
  if (published_ != plan && std::exchange(published_, plan).message != plan.message) {
    spdlog::info("{}/{}: {}: {}", subject_.ns, subject_.name, plan.reason, plan.message);
    context_.events.Record(subject_, {.reason = plan.reason, .note = plan.message}, now);
  }
  return {};
}

}  // namespace spillway
