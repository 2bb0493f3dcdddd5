#include "lib/api/gateway_sharing.h"

namespace spillway {

GatewayPlacement PlacementIn(const Json& service) {
  const Json& stored = At(service, "/status/gateway");
  GatewayPlacement placement{.serving = TextAt(stored, "/serving"),
                             .port = static_cast<int>(NumberAt(stored, "/port"))};
  for (const Json& set : At(stored, "/shared")) placement.shared.insert(TextAt(set, ""));
  return placement;
}

Json ToJson(const GatewayPlacement& placement) {
  return {{"serving", placement.serving}, {"shared", placement.shared}, {"port", placement.port}};
}

std::string WhyNotShared(const InferenceService& service, const CapacityPools& pools) {
  if (!service.gateway.service_account_name.empty()) return "";
  for (const Variant& variant : service.variants) {
    for (const Endpoint& endpoint : variant.endpoints) {
      const auto pool = pools.find(endpoint.pool);
      // A pool that is missing may be of any provider.
      const std::string provider =
          pool != pools.end() && pool->second.serverless ? pool->second.serverless->provider : "";
      if (endpoint.auth.anonymous || (!provider.empty() && provider != "AwsLambda" && provider != "CloudRun"))
        continue;
      return std::format(
          "Endpoint {} is called with the cloud identity of {}-gateway. Services share gateways if they name "
          "the same gateway.serviceAccountName.",
          endpoint.name, service.name);
    }
  }
  return "";
}

std::string SharedSetFor(const InferenceService& service) {
  const auto traits = [](const GatewaySettings& settings) {
    return Json{settings.service_account_name, settings.pod_template, settings.replicas};
  };
  const Json own = traits(service.gateway);
  return own == traits({}) ? "spillway-models" : "spillway-models-" + Fingerprint(own);
}

}  // namespace spillway
