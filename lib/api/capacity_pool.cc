#include "lib/api/capacity_pool.h"

#include "lib/api/fields.h"
#include "lib/api/names.h"

namespace spillway {
namespace {

constexpr Range kNodeCount{.max = 10'000};

void ReadScaling(Fields& fields, NodePool& pool) {
  std::string scaling = "Autoscaler";
  fields.OneOf("scaling", scaling, {"Autoscaler", "ScaleTarget", "Fixed"});
  if (scaling == "ScaleTarget") pool.scaling = Scaling::kScaleTarget;
  if (scaling == "Fixed") pool.scaling = Scaling::kFixed;
  fields.Check(fields.Has("scaleTargetRef") == (pool.scaling == Scaling::kScaleTarget), "scaleTargetRef",
               "goes with scaling: ScaleTarget, and only with it");
  fields.Object("scaleTargetRef", [&](Fields& target) {
    target.Require("apiVersion", pool.scale_target.api_version, kRequiredText);
    target.Require("kind", pool.scale_target.kind, kRequiredText);
    target.Read("namespace", pool.scale_target.ns, kText);
    target.Require("name", pool.scale_target.name, kRequiredText);
  });
}

void CheckToleration(Fields& fields) {
  std::string text;
  int seconds = 0;
  fields.Read("key", text);
  fields.Read("value", text);
  fields.OneOf("operator", text, {"Equal", "Exists"});
  fields.OneOf("effect", text, {"NoSchedule", "PreferNoSchedule", "NoExecute"});
  fields.Read("tolerationSeconds", seconds);
}

NodePool ReadNodes(Fields& fields) {
  NodePool pool;
  fields.Require("selector", pool.selector);
  fields.Check(!pool.selector.empty(), "selector", "needs at least one label");
  fields.Read("tolerations", pool.tolerations);
  fields.Each("tolerations", CheckToleration, 32);
  fields.Require("allocatable", pool.allocatable);
  fields.Check(!pool.allocatable.empty(), "allocatable", "needs at least one resource");
  fields.Require("pricePerHour", pool.price_per_hour);
  fields.Read("startup", pool.startup);
  fields.Read("minimumBilled", pool.minimum_billed);
  fields.Read("linger", pool.linger);
  fields.Read("spot", pool.spot);
  fields.Read("timeSlices", pool.time_slices, Range{.min = 1, .max = 1000});
  fields.Read("min", pool.min, kNodeCount);
  fields.Read("max", pool.max, kNodeCount);
  fields.Check(pool.min <= pool.max, "min", "must not exceed max");
  ReadScaling(fields, pool);
  return pool;
}

ServerlessPool ReadServerless(Fields& fields) {
  ServerlessPool pool;
  fields.Expect("provider");
  fields.OneOf("provider", pool.provider, {"AwsLambda", "CloudRun", "Knative", "Http", kHostedApi});
  if (pool.provider == kHostedApi) {
    pool.api = ReadApiTerms(fields);
    fields.Check(pool.api->requests_per_minute >= 1, "maxRequestsPerMinute", "must be at least 1");
    fields.Check(pool.api->tokens_per_minute >= 1, "maxTokensPerMinute", "must be at least 1");
  } else {
    for (const char* key : {"pricePerMillionInputTokens", "pricePerMillionCachedInputTokens",
                            "pricePerMillionOutputTokens", "maxRequestsPerMinute", "maxTokensPerMinute"})
      fields.Check(!fields.Has(key), key, "needs provider OpenAI");
  }
  std::string billing = pool.provider == "CloudRun" || pool.provider == "Knative" ? "PerInstance" : "PerCall";
  fields.OneOf("billing", billing, {"PerCall", "PerInstance"});
  pool.per_instance = billing == "PerInstance";
  fields.Read("pricePerGiBSecond", pool.price_per_gib_second);
  fields.Read("pricePerCPUSecond", pool.price_per_cpu_second);
  fields.Read("pricePerGPUSecond", pool.price_per_gpu_second);
  fields.Read("pricePerMillionRequests", pool.price_per_million_requests);
  fields.Read("billingIncrement", pool.billing_increment, kPositiveTime);
  fields.Read("networkDelay", pool.network_delay);
  fields.Read("idleLifetime", pool.idle_lifetime, Range{.min = 1, .max = kTime.max});
  fields.Read("maxConcurrency", pool.max_concurrency, kCount);
  fields.Quantity("maxPayload", pool.max_payload_bytes);
  return pool;
}

}  // namespace

Result<CapacityPool> ParseCapacityPool(const Json& object) {
  CapacityPool pool;
  std::string ns;
  const Result<> read = Fields::ParseResource(object, ns, pool.name, [&](Fields& spec) {
    spec.Check(spec.Has("nodes") != spec.Has("serverless"), "", "needs exactly one of nodes and serverless");
    spec.Read("pricePerGBTransferred", pool.price_per_gb_transferred);
    spec.Object("namespaceSelector",
                [&](Fields& selector) { pool.namespace_selector = ReadSelector(selector); });
    spec.Object("nodes", [&](Fields& nodes) { pool.nodes = ReadNodes(nodes); });
    spec.Object("serverless", [&](Fields& serverless) { pool.serverless = ReadServerless(serverless); });
  });
  if (!read.ok()) return read.error();
  if (pool.name.size() > 63) return Fail("metadata.name: may have at most 63 characters");
  return pool;
}

}  // namespace spillway
