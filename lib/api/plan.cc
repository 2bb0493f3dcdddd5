#include "lib/api/plan.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lib/api/fields.h"
#include "lib/api/names.h"

namespace spillway {
namespace {

void Read(Fields& fields, Backend& backend) {
  fields.Require("name", backend.name);
  fields.Require("variant", backend.variant);
  fields.Read("revision", backend.revision);
  fields.Read("unchecked", backend.unchecked);
  fields.Require("pool", backend.pool);
  fields.Require("modelName", backend.model_name);
  fields.Read("accuracy", backend.accuracy, kAnyNumber);
  fields.Require("concurrency", backend.concurrency, kCount);
  fields.Require("batchSize", backend.batch_size, kCount);
  fields.Read("startup", backend.startup);
  fields.Each("batches", [&](Fields& batch) { backend.batches.push_back(ReadBatchLatency(batch)); });
  fields.Read("build", backend.build);
  std::string side;
  fields.OneOf("side", side, {"Old", "New"});
  if (!side.empty()) backend.side = side == "Old" ? Side::kOld : Side::kNew;
  backend.engine = ReadEngine(fields);
  backend.api_speed = ReadApiSpeed(fields);
}

Json Write(const Backend& backend) {
  Json json = {{"name", backend.name},
               {"revision", backend.revision},
               {"variant", backend.variant},
               {"pool", backend.pool},
               {"modelName", backend.model_name},
               {"accuracy", backend.accuracy},
               {"concurrency", backend.concurrency},
               {"batchSize", backend.batch_size},
               {"startup", FormatDuration(backend.startup)},
               {"batches", ToJson(backend.batches)}};
  if (backend.unchecked) json["unchecked"] = true;
  if (!backend.build.empty()) json["build"] = backend.build;
  if (backend.side != Side::kBoth) json["side"] = backend.side == Side::kOld ? "Old" : "New";
  if (backend.engine) json.update(ToJson(*backend.engine));
  if (backend.api_speed) json.update(ToJson(*backend.api_speed));
  return json;
}

// The user's Deployment is stored among the groups, as the one with a `target`.
void ReadGroup(Fields& fields, Plan& plan) {
  Group group;
  Read(fields, group);
  fields.Read("resources", group.resources);
  fields.Read("parameters", group.parameters);
  fields.Require("port", group.port, kPort);
  fields.Read("grpcPort", group.grpc_port, kPort);
  fields.Require("replicas", group.replicas);
  fields.Read("share", group.share);
  fields.Read("retiring", group.retiring);
  fields.Read("pricePerGBTransferred", group.price_per_gb);
  UserDeployment theirs;
  fields.Read("target", theirs.name);
  fields.Read("selector", theirs.selector);
  (theirs.name.empty() ? plan.groups.emplace_back() : plan.user_deployment.emplace(theirs).pods) =
      std::move(group);
}

Json WriteGroup(const Group& group) {
  Json json = Write(group);
  json.update({{"resources", ToJson(group.resources)},
               {"parameters", group.parameters},
               {"port", group.port},
               {"replicas", group.replicas},
               {"share", group.share},
               {"retiring", group.retiring},
               {"pricePerGBTransferred", group.price_per_gb}});
  if (group.grpc_port > 0) json["grpcPort"] = group.grpc_port;
  return json;
}

PlannedEndpoint ReadEndpoint(Fields& fields) {
  PlannedEndpoint endpoint;
  Read(fields, endpoint);
  fields.Require("url", endpoint.url);
  fields.Read("warm", endpoint.warm);
  fields.Read("maxInstances", endpoint.max_instances);
  if (fields.Has("maxWarm")) fields.Read("maxWarm", endpoint.max_warm.emplace());
  fields.Quantity("maxPayload", endpoint.max_payload_bytes);
  fields.Read("networkDelay", endpoint.network_delay);
  fields.Read("idleLifetime", endpoint.idle_lifetime);
  fields.Read("pricePerSecond", endpoint.tariff.per_second);
  fields.Read("pricePerCall", endpoint.tariff.per_call);
  fields.Read("pricePerGBTransferred", endpoint.tariff.per_gb);
  fields.Read("billingIncrement", endpoint.tariff.increment, kPositiveTime);
  fields.Read("perInstance", endpoint.tariff.per_instance);
  fields.Read("provider", endpoint.provider);
  if (endpoint.provider == kHostedApi) endpoint.api = ReadApiTerms(fields);
  fields.Read("adapters", endpoint.adapters);
  fields.Object("auth", [&](Fields& auth) { endpoint.auth = ReadEndpointAuth(auth); });
  return endpoint;
}

Json WriteEndpoint(const PlannedEndpoint& endpoint) {
  Json json = Write(endpoint);
  json.update({{"url", endpoint.url},
               {"warm", endpoint.warm},
               {"maxInstances", endpoint.max_instances},
               {"maxPayload", FormatQuantity(endpoint.max_payload_bytes)},
               {"networkDelay", FormatDuration(endpoint.network_delay)},
               {"idleLifetime", FormatDuration(endpoint.idle_lifetime)},
               {"pricePerSecond", endpoint.tariff.per_second},
               {"pricePerCall", endpoint.tariff.per_call},
               {"pricePerGBTransferred", endpoint.tariff.per_gb},
               {"billingIncrement", FormatDuration(endpoint.tariff.increment)},
               {"perInstance", endpoint.tariff.per_instance},
               {"provider", endpoint.provider},
               {"auth", ToJson(endpoint.auth)}});
  if (endpoint.max_warm) json["maxWarm"] = *endpoint.max_warm;
  if (endpoint.api) json.update(ToJson(*endpoint.api));
  if (!endpoint.adapters.empty()) json["adapters"] = endpoint.adapters;
  return json;
}

void ReadNodeCosts(Fields& fields, NodeCosts& costs) {
  fields.Read("release", costs.release);
  fields.Each("steps", [&](Fields& step) {
    double since = 0;
    step.Require("since", since, Range{.max = 1e12});
    step.Require("perHour", costs.steps.emplace_back(TimePoint(Seconds(since))).per_hour, Range{.max = 1e12});
  });
}

Json WriteNodeCosts(const NodeCosts& costs) {
  Json json = {{"release", FormatDuration(costs.release)}, {"steps", Json::array()}};
  for (const auto& [since, per_hour] : costs.steps)
    json["steps"].push_back({{"since", since.time_since_epoch().count()}, {"perHour", per_hour}});
  return json;
}

}  // namespace

Json ToJson(const std::set<uint64_t>& kinds) {
  Json json = Json::array();
  for (const uint64_t kind : kinds) json.push_back(std::format("{:016x}", kind));
  return json;
}

void ReadKinds(Fields& fields, std::string_view key, std::set<uint64_t>& kinds) {
  std::vector<std::string> texts;
  fields.Read(key, texts, Range{.min = 16, .max = 16});
  for (const std::string& text : texts) {
    uint64_t kind = 0;
    std::from_chars(text.data(), text.data() + text.size(), kind, 16);
    kinds.insert(kind);
  }
}

Tariff TariffOf(const CapacityPool& pool, const Resources& resources) {
  if (!pool.serverless) return {};
  const ServerlessPool& prices = *pool.serverless;
  return {.per_second = (prices.price_per_gib_second * Amount(resources, "memory") / kBytesPerGiB) +
                        (prices.price_per_cpu_second * Amount(resources, "cpu")) +
                        (prices.price_per_gpu_second * Amount(resources, "nvidia.com/gpu")),
          .per_call = prices.price_per_million_requests / 1e6,
          .per_gb = pool.price_per_gb_transferred,
          .increment = prices.billing_increment,
          .per_instance = prices.per_instance};
}

double Tariff::Price(Seconds running, double bytes) const {
  // The allowance keeps an exact multiple of the increment from being rounded up by floating-point error.
  const double increments = std::ceil((running / increment) - 1e-3);
  return per_call + (per_second * increments * increment.count()) + (per_gb * bytes / kBytesPerGB);
}

const Group* Plan::FindGroup(std::string_view name) const {
  const auto group = std::ranges::find(groups, name, &Group::name);
  return group == groups.end() ? nullptr : &*group;
}

std::vector<Group> Plan::ServingGroups() const {
  std::vector<Group> all = groups;
  if (user_deployment)
    all.insert(user_deployment->pods.retiring ? all.end() : all.begin(), user_deployment->pods);
  return all;
}

std::string Plan::Summary() const {
  std::string summary;
  const auto add = [&](const std::string& part) { summary += (summary.empty() ? "" : ", ") + part; };
  for (const Group& group : ServingGroups()) {
    if (group.replicas == 0) continue;
    const char* const note = group.side == Side::kNew ? " canary" : "";
    add(std::format("{} x {}{}", group.replicas,
                    FindGroup(group.name) == nullptr ? "your " + user_deployment->name : group.variant,
                    group.retiring ? " retiring" : note));
  }
  int warm = 0;
  for (const PlannedEndpoint& endpoint : endpoints) warm += endpoint.warm;
  if (!endpoints.empty()) add(endpoints.front().api ? "hosted API" : std::format("{} warm", warm));
  return summary.empty() ? "nothing" : summary;
}

Result<Plan> ParsePlan(const Json& plan) {
  Plan parsed;
  const Result<> read = Fields::Parse(plan, "status.plan", Fields::Unknown::kIgnore, [&](Fields& fields) {
    fields.Read("reason", parsed.reason);
    fields.Read("message", parsed.message);
    fields.Read("nodeCostPerHour", parsed.node_cost_per_hour);
    fields.Read("revision", parsed.revision);
    fields.Object("canary", [&](Fields& canary) { parsed.canary = ReadCanary(canary); });
    fields.Read("wakeTime", parsed.wake_time);
    fields.Read("dispatchers", parsed.dispatchers, kCount);
    fields.Object("nodeCosts", [&](Fields& costs) { ReadNodeCosts(costs, parsed.node_costs); });
    fields.Object("accuracy", [&](Fields& accuracy) {
      AccuracyBounds& read = parsed.accuracy.emplace();
      accuracy.Read("floor", read.floor, kAnyNumber);
      accuracy.Read("mean", read.mean, kAnyNumber);
    });
    fields.Object("open", [&](Fields& open) {
      OpenKinds& read = parsed.open.emplace();
      open.Read("revision", read.revision);
      ReadKinds(open, "kinds", read.kinds);
    });
    fields.Object("tokens", [&](Fields& mix) { parsed.tokens = ReadTokenMix(mix); });
    fields.Each("groups", [&](Fields& group) { ReadGroup(group, parsed); });
    fields.Each("endpoints", [&](Fields& endpoint) { parsed.endpoints.push_back(ReadEndpoint(endpoint)); });
  });
  if (!read.ok()) return read.error();
  return parsed;
}

Json ToJson(const Plan& plan) {
  Json json = {{"reason", plan.reason},     {"message", plan.message},
               {"summary", plan.Summary()}, {"nodeCostPerHour", plan.node_cost_per_hour},
               {"groups", Json::array()},   {"endpoints", Json::array()}};
  json["revision"] = plan.revision;
  // The status is written as a merge patch, in which only a null removes a field.
  json["canary"] = plan.canary ? ToJson(*plan.canary) : Json();
  json["dispatchers"] = plan.dispatchers > 1 ? Json(plan.dispatchers) : Json();
  json["wakeTime"] = plan.wake_time > 0s ? Json(FormatDuration(plan.wake_time)) : Json();
  json["nodeCosts"] = WriteNodeCosts(plan.node_costs);
  if (const std::optional<AccuracyBounds>& bounds = plan.accuracy) {
    const auto or_null = [](std::optional<double> bound) { return bound ? Json(*bound) : Json(); };
    json["accuracy"] = {{"floor", or_null(bounds->floor)}, {"mean", or_null(bounds->mean)}};
  }
  if (plan.tokens) json["tokens"] = ToJson(*plan.tokens);
  if (plan.open) json["open"] = {{"revision", plan.open->revision}, {"kinds", ToJson(plan.open->kinds)}};
  for (const Group& group : plan.ServingGroups()) {
    Json& written = json["groups"].emplace_back(WriteGroup(group));
    if (plan.FindGroup(group.name) == nullptr)
      written.update({{"target", plan.user_deployment->name}, {"selector", plan.user_deployment->selector}});
  }
  for (const PlannedEndpoint& endpoint : plan.endpoints) json["endpoints"].push_back(WriteEndpoint(endpoint));
  return json;
}

}  // namespace spillway
