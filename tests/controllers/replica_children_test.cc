#include "controllers/service/replica_children.h"

#include <gmock/gmock.h>

#include "controllers/service/gateway_children.h"
#include "lib/api/pod_requests.h"

namespace spillway {
namespace {

// A service of one variant, on nodes of four cores and 16Gi whose disk is not declared.
class ReplicaPodTest : public testing::Test {
 protected:
  void Edit(std::string_view pod) { spec()["variants"][0]["template"]["spec"].merge_patch(Json::parse(pod)); }
  void Request(std::string_view resources) {
    spec()["variants"][0]["template"]["spec"]["containers"][0]["resources"] = Json::parse(resources);
  }
  Json& spec() { return object_["spec"]; }
  InferenceService Service() { return *ParseInferenceService(object_); }
  Catalog Options() { return BuildCatalog(Service(), {{"p", {.name = "p", .nodes = nodes_}}}, {}); }

  // The pod of its one option, with `shape` in place of what the template requests.
  Json Pod(const Resources& shape = {}) {
    const InferenceService service = Service();
    Group group = Options().options.at(0).group;
    for (const auto& [name, amount] : shape) group.resources[name] = amount;
    const Json pod =
        At(GroupDeployment(service, service.variants[0], group, nodes_).object, "/spec/template/spec");
    Resources planned = PodRequests(service, group);
    std::erase_if(planned, [](const auto& entry) { return entry.second == 0; });
    EXPECT_EQ(*PodRequests(pod), planned) << "the plan must count what the scheduler will";
    return pod;
  }

  NodePool nodes_{.allocatable = {{"cpu", 4}, {"memory", 16 * kBytesPerGiB}}};
  Json object_ =
      Json::parse(R"({"metadata": {"name": "vllm", "namespace": "team"}, "spec": {"slo": {"latency": "1s"},
    "variants": [{"name": "v", "pools": ["p"], "modelName": "my model", "template": {"spec": {"containers": [
      {"name": "server", "ports": [{"containerPort": 80}], "resources": {"requests": {"cpu": "1"}}}]}}}]}})");
};

TEST_F(ReplicaPodTest, DiskCountsOnlyWhereThePoolListsItAndGetsNoLimit) {
  Request(R"({"requests": {"cpu": "1", "ephemeral-storage": "10Gi"}})");
  EXPECT_EQ(Options().options.at(0).per_node, 4);
  EXPECT_TRUE(At(Pod(), "/containers/0/resources/limits").is_null());
  nodes_.allocatable["ephemeral-storage"] = 25 * kBytesPerGiB;
  EXPECT_EQ(Options().options.at(0).per_node, 2);
  Request(R"({"requests": {"ephemeral-storage": "10Gi"}, "limits": {"ephemeral-storage": "20Gi"}})");
  EXPECT_EQ(At(Pod(), "/containers/0/resources/limits/ephemeral-storage"), "20Gi");
}

TEST_F(ReplicaPodTest, WhatDoesNotFitIsNamed) {
  Request(R"({"limits": {"cpu": "1", "hugepages-2Mi": "1Gi"}})");
  EXPECT_THAT(Options().Explain(),
              testing::HasSubstr("1Gi of hugepages-2Mi, and the pool's allocatable does not list"));
}

TEST_F(ReplicaPodTest, AnInitContainerCountsWithTheSidecarsBeforeIt) {
  Edit(R"({"initContainers": [
    {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "500m"}}},
    {"name": "download", "resources": {"limits": {"cpu": "1500m"}}},
    {"name": "logs", "restartPolicy": "Always", "resources": {"requests": {"cpu": "250m"}}}]})");
  EXPECT_EQ(PodRequests(Pod())->at("cpu"), 2);
  EXPECT_EQ(Options().options.at(0).per_node, 2);
  EXPECT_EQ(PodRequests(Pod({{"cpu", 2}}))->at("cpu"), 2.75);
}

TEST_F(ReplicaPodTest, ThePodsOwnResourcesCountAndFollowTheShape) {
  Edit(R"({"resources": {"requests": {"cpu": "2", "memory": "8Gi"}, "limits": {"cpu": "2"}}})");
  EXPECT_EQ(Options().options.at(0).per_node, 2);
  EXPECT_EQ(At(Pod(), "/containers/0/resources/requests/memory"), "8Gi");
  const Json larger = Pod({{"cpu", 3}, {"memory", 4 * kBytesPerGiB}});
  EXPECT_EQ(At(larger, "/resources"),
            Json::parse(R"({"requests": {"cpu": "4", "memory": "4Gi"}, "limits": {"cpu": "4"}})"));
}

TEST_F(ReplicaPodTest, TheDefaultProbeAsksForTheModelWhereTheProtocolCan) {
  for (const auto& [protocol, path] : Labels{{"OpenInference", "/v2/models/my%20model/ready"},
                                             {"KServeV1", "/v1/models/my%20model"},
                                             {"Http", ""}}) {
    spec()["protocol"] = protocol;
    const Json probe = At(Pod(), "/containers/0/readinessProbe");
    EXPECT_EQ(TextAt(probe, "/httpGet/path"), path);
    EXPECT_EQ(probe.contains("tcpSocket"), path.empty());
  }
}

TEST_F(ReplicaPodTest, ServiceLinksAreOffUnlessAskedFor) {
  EXPECT_EQ(At(Pod(), "/enableServiceLinks"), false);
  Edit(R"({"enableServiceLinks": true})");
  EXPECT_EQ(At(Pod(), "/enableServiceLinks"), true);
}

TEST_F(ReplicaPodTest, GatewaysRunWhereTheirImageCanAndAMeshCanFindThem) {
  const std::vector<Child> children = GatewayChildren(Service(), {}, {}, {}, {}, true, 1);
  const auto named = [&](std::string_view name, std::string_view kind) {
    for (const Child& child : children) {
      if (TextAt(child.object, "/metadata/name") == name && child.object["kind"] == kind)
        return child.object["spec"];
    }
    return Json();
  };
  EXPECT_EQ(named("vllm-gateway", "Deployment")["template"]["spec"]["nodeSelector"]["kubernetes.io/arch"],
            "amd64");
  EXPECT_EQ(named("vllm-gateway-pods", "Service")["ports"],
            Json::parse(R"([{"name": "tcp-8080", "port": 8080, "appProtocol": "tcp"}])"));
}

}  // namespace
}  // namespace spillway
