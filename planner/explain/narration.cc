#include "planner/explain/narration.h"

#include <algorithm>
#include <utility>

#include "planner/forecast/prospect.h"

namespace spillway {
namespace {

// The replicas that a plan is heading for, by group.
std::map<std::string, int> AimOf(const Plan& plan) {
  std::map<std::string, int> replicas;
  for (const Group& group : plan.groups) {
    if (!group.retiring) replicas[group.name] = group.replicas;
  }
  // How many pods the user runs is no decision of Spillway's.
  if (const auto& theirs = plan.user_deployment; theirs && !theirs->pods.retiring)
    replicas[theirs->pods.name + theirs->name] = 0;
  return replicas;
}

std::string ReasonFor(const Plan& next, const Plan& before, const Grounds& grounds) {
  if (before.reason.empty()) return "Created";
  if (next.canary && next.canary->is_rolled_back() && next.canary != before.canary) return "Restored";
  if (grounds.edited) return "Reconfigured";
  if (grounds.stalled) return "NotStarting";
  const std::map<std::string, int> old = AimOf(before);
  const bool same_kinds =
      std::ranges::all_of(AimOf(next), [&](const auto& entry) { return old.contains(entry.first); });
  if (!old.empty() && !same_kinds) return "Reshaped";
  return grounds.capacity_after > grounds.capacity_before ? "ScaledUp" : "ScaledDown";
}

// The unit in which a plan's message gives rates.
struct Unit {
  explicit Unit(const Plan& plan)
      : name(plan.tokens ? "tokens/s" : "rows/s"), per_row(plan.tokens ? plan.tokens->total() : 1) {}

  [[nodiscard]] std::string Amount(double rows) const {
    return std::format("{:.{}f}", rows * per_row, per_row == 1 ? 1 : 0);
  }

  std::string_view name;
  double per_row;
};

std::string DescribeForecast(const Forecast& forecast, const Unit& unit) {
  std::string text =
      std::format("In {:.0f} s the forecast is {} {}, and above {} for a twentieth of the time.",
                  forecast.lead.count(), unit.Amount(forecast.ahead.PassedFor(0.5)), unit.name,
                  unit.Amount(forecast.ahead.PassedFor(Band::kOutside)));
  if (forecast.is_announced) text += " That is from spec.schedule.";
  if (forecast.surge_period > 0s)
    text += std::format(" A surge that recurs every {} may be due.", FormatPeriod(forecast.surge_period));
  return text;
}

SloFinding Missing(std::string reason, std::string message) {
  return {.meeting = false, .reason = std::move(reason), .message = std::move(message)};
}

// Returns the finding for a service whose misses are mostly errors or rejections, or nothing if they
// are mostly late answers.
std::optional<SloFinding> BlameAnswers(const Symptoms& symptoms) {
  const Observed& observed = symptoms.observed;
  const double late = 1 - observed.in_time - observed.errors - observed.rejected;
  if (observed.errors >= std::max(late, observed.rejected)) {
    return Missing(
        "Errors", std::format("Too many requests of the last few minutes failed. {}",
                              symptoms.failing.empty() ? "The gateways' logs say where." : symptoms.failing));
  }
  if (observed.rejected < late) return std::nullopt;
  return Missing(
      "RequestsRejected",
      "The model servers refused too many requests of the last few minutes as their callers' fault. "
      "spillway_answers_total has the statuses.");
}

}  // namespace

std::string DescribeRollout(const Plan& plan, const Plan& before) {
  const auto name = [](const Group& group) {
    return group.revision.empty() ? "an earlier one" : "revision " + group.revision;
  };
  std::string text;
  for (const Group& group : plan.groups) {
    const auto replaced = std::ranges::find_if(before.groups, [&](const Group& old) {
      return old.variant == group.variant && old.revision != group.revision;
    });
    if (group.retiring || group.side == Side::kOld || replaced == before.groups.end()) continue;
    const std::string part =
        std::format("{} of {} in place of {}", name(group), group.variant, name(*replaced));
    if (text.find(part) == std::string::npos) text += (text.empty() ? "" : ", and ") + part;
  }
  return text;
}

std::string DescribeUnreadableSecret(const InferenceService& service, const Plan& plan,
                                     const GatewayReports& reports) {
  if (reports.latest().keys_unreadable) {
    return std::format(
        "The gateways find no key in Secret {}, and refuse every request. Create it, or mend "
        "spec.gateway.apiKeys.",
        service.gateway.api_keys);
  }
  for (const PlannedEndpoint& endpoint : plan.endpoints) {
    if (!endpoint.auth.header || !reports.TroubleOf(endpoint).secret_unreadable) continue;
    return std::format(
        "The gateways cannot read key {} of Secret {}, so endpoint {} gets no calls. Create it, or mend that "
        "endpoint's auth.header.",
        endpoint.auth.header->key, endpoint.auth.header->secret, endpoint.name);
  }
  return "";
}

std::string DescribeFailing(const Plan& plan, const GatewayReports& reports) {
  double most = 0;
  std::string text;
  const auto consider = [&](const Backend& backend, const std::string& subject) {
    const double errors = reports.TroubleOf(backend).errors;
    if (errors > std::exchange(most, std::max(most, errors))) text = subject;
  };
  for (const Group& group : plan.groups) {
    consider(group, std::format("Revision {} of variant {} fails most; look at its pods' logs.",
                                group.revision, group.variant));
  }
  if (const auto& theirs = plan.user_deployment)
    consider(theirs->pods, std::format("Your Deployment {} fails them.", theirs->name));
  for (const PlannedEndpoint& endpoint : plan.endpoints)
    consider(endpoint, std::format("Endpoint {} fails most; the gateways' logs say how.", endpoint.name));
  return text;
}

std::string DescribeTiming(const Timing& timing) {
  if (timing.per_token == 0s) return std::format("{:.0f}ms", timing.latency / 1ms);
  return std::format("{:.0f}ms for a first token and {:.0f}ms for each later one", timing.latency / 1ms,
                     timing.per_token / 1ms);
}

void Narrate(Plan& next, const Plan& before, const Grounds& grounds) {
  next.reason = before.reason;
  next.message = before.message;
  if (AimOf(next) == AimOf(before) && !before.reason.empty()) return;

  if (next.user_deployment && !next.user_deployment->pods.retiring) {
    next.reason = "Recommending";
    next.message = std::format("Every request goes to your Deployment {}.", next.user_deployment->name);
    return;
  }
  next.reason = ReasonFor(next, before, grounds);
  const Plan replicas{.groups = next.groups, .user_deployment = next.user_deployment};
  next.message = replicas.ServingGroups().empty()
                     ? "No replicas"
                     : std::format("{} at ${:.3f}/h", replicas.Summary(), grounds.cost_per_hour);
  if (const std::string rollout = DescribeRollout(next, before); !rollout.empty())
    next.message = std::format("Rolling out {}: {}", rollout, next.message);
  if (grounds.traffic == nullptr) {
    next.message += ", with no traffic seen yet.";
    return;
  }
  const Unit unit(next);
  if (grounds.capacity_after > 0)
    next.message += std::format(", for up to {:.0f} {}", grounds.capacity_after * unit.per_row, unit.name);
  if (grounds.forecast != nullptr) {
    next.message += ". " + DescribeForecast(*grounds.forecast, unit);
    return;
  }
  next.message += std::format(". The last {:.0f} s averaged {} {}", grounds.window.count(),
                              unit.Amount(grounds.traffic->Over(0)), unit.name);
  // Replicas that have no profile have no capacity until their calls have been timed.
  if (grounds.capacity_after > 0 || replicas.ServingGroups().empty()) {
    next.message +=
        std::format(", of which {} would {}", unit.Amount(grounds.traffic->Over(grounds.capacity_after)),
                    next.endpoints.empty() ? "be late" : "spill");
  }
  next.message += '.';
}

SloFinding Assess(const InferenceService& service, const Catalog& catalog, const Ratings& ratings,
                  const Symptoms& symptoms) {
  const Objective& slo = service.slo;
  if (std::string why = catalog.Explain(Rejection::Cause::kOutOfReach); !why.empty())
    return Missing("ObjectiveUnreachable", std::move(why));
  if (catalog.options.empty() && catalog.endpoints.empty()) {
    return {.reason = "NothingToRun", .message = "No variant has a pool or an endpoint that it can use."};
  }
  if (ratings.quickest() == Seconds(kUnlimited)) {
    return Missing("ObjectiveUnreachable",
                   "No variant that reaches spec.accuracy.mean can run. " + catalog.Explain());
  }
  if (!ratings.reachable() && service.mode != Mode::kRecommend) {
    const std::string remedy =
        slo.CountsTokens()
            ? std::format("{} and {}. Raise spec.slo", FormatDuration(slo.latency),
                          FormatDuration(slo.per_token))
            : std::format("{}. Raise spec.slo.latency to {:.0f}ms or more", FormatDuration(slo.latency),
                          std::ceil(ratings.quickest() / 1ms * (slo.latency / slo.Usable())));
    return Missing(
        "ObjectiveUnreachable",
        std::format("The quickest configuration needs {} even when idle, and the objective is {}, or add "
                    "a faster variant or shape.",
                    DescribeTiming(ratings.quickest_timing()), remedy));
  }
  if (!symptoms.has_statistics) {
    return {.reason = "NoStatistics",
            .message = "No statistics have come from the gateways, so the fleet is held as it is."};
  }
  if (symptoms.allowance_left >= 0) return {.meeting = true, .reason = "InTime"};
  if (1 - symptoms.observed.in_time <= slo.MissBudget()) {
    return Missing(
        "AllowanceSpent",
        std::format("Requests are in time again, but too many of the last {} were not. This passes once they "
                    "have left spec.slo.window.",
                    FormatPeriod(slo.window)));
  }
  if (!symptoms.unreadable_secret.empty()) return Missing("SecretUnreadable", symptoms.unreadable_secret);
  if (std::optional<SloFinding> slo_finding = BlameAnswers(symptoms)) return *std::move(slo_finding);
  if (service.mode == Mode::kRecommend)
    return Missing("TargetLate", "Your own Deployment answers too many requests late.");
  if (service.mode == Mode::kHold)
    return Missing("Held", "Requests are late, and the plan may not change. Set spec.mode to Manage.");
  if (symptoms.short_of_money) {
    return Missing(
        "CostLimit",
        std::format(
            "Requests are late because spending is held to ${:g}/h. Raise spec.limits.maxCostPerHour.",
            service.limits.max_cost_per_hour));
  }
  if (symptoms.ailing > 0) {
    return Missing(
        "ReplicasUnhealthy",
        "Requests are late because replicas have stopped being Ready, or fail or lag behind their peers. "
        "Spillway replaces them; look at their pods for the cause.");
  }
  if (symptoms.short_of_capacity) {
    return Missing("CapacityLimit",
                   "Requests are late because the fleet may not grow. Raise spec.limits.maxReplicas, or a "
                   "pool's max or maxConcurrency.");
  }
  if (symptoms.starting) {
    return Missing(
        "CapacityPending",
        "Requests are late while replicas start. If this lasts, look at their pods and at the pool.");
  }
  return Missing("Late",
                 "Too many requests of the last few minutes were late, and no limit holds the fleet back. "
                 "They came in bursts "
                 "that nodes could not follow, or took longer than profiled. If this lasts, add an endpoint "
                 "or raise spec.limits.minReplicas.");
}

}  // namespace spillway
