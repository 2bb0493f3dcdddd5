#include "lib/kube/clock.h"
#include "tests/controllers/rig.h"

namespace spillway {
namespace {

constexpr const char* kPool = "/apis/spillway.dev/v1alpha1/capacitypools/small";
constexpr const char* kGroup = "/apis/cluster.x-k8s.io/v1beta2";
constexpr const char* kTarget = "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/machinedeployments/small";
constexpr const char* kMachine = "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/machines/one";

// A pool of one Cluster API machine.
class PoolControllerTest : public ControllerTest {
 protected:
  PoolControllerTest() {
    Put(kGroup,
        R"({"resources": [{"name": "machinedeployments", "kind": "MachineDeployment", "namespaced": true}]})");
    Put(kTarget, R"({"spec": {"replicas": 1}})");
    Put(kMachine,
        R"({"metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "small"}}, "status": {"nodeRef": {"name": "one"}}})");
    Put(kPool, R"({"spec": {"nodes": {
      "selector": {"pool": "small"}, "allocatable": {"cpu": "2"}, "pricePerHour": 1, "scaling": "ScaleTarget",
      "scaleTargetRef": {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment",
                         "namespace": "default", "name": "small"}}}})");
    AddNode("one");
  }

  void AddStranger() {
    Put(kube::kPods.Path("other", "stranger"),
        R"({"metadata": {"namespace": "other"}, "spec": {"nodeName": "one"}})");
  }
  void RunFor(Seconds duration) { Run(controller_, "small", duration); }
  double Count() { return NumberAt(Get(kTarget), "/spec/replicas"); }
  std::string Reason() { return TextAt(Get(kPool), "/status/conditions/0/reason"); }

  PoolController controller_{server_, cluster_, events_};
};

TEST_F(PoolControllerTest, AnEmptyNodeGoesOnlyOnceTheSchedulerMustHaveSeenItsCordon) {
  RunFor(2s);
  EXPECT_EQ(At(Get(kube::kNodes.Path("", "one")), "/spec/unschedulable"), true);
  EXPECT_EQ(Count(), 1);
  RunFor(3s);
  EXPECT_EQ(Count(), 0);
  EXPECT_TRUE(At(Get(kMachine), "/metadata/annotations").contains("cluster.x-k8s.io/delete-machine"));
}

TEST_F(PoolControllerTest, ADeletedPoolGivesUpOnAStrangerThatStays) {
  AddStranger();
  RunFor(1min);
  Put(kPool, R"({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}})");

  RunFor(85s);
  EXPECT_EQ(Reason(), "Deleting");
  RunFor(10s);
  EXPECT_TRUE(Get(kPool).is_null());
  EXPECT_EQ(Count(), 1);
  EXPECT_EQ(Events("NodesLeft"), 1);
}

TEST_F(PoolControllerTest, ACountThatAnotherKeepsChangingIsContestedForTenMinutes) {
  AddStranger();
  RunFor(1min);
  for (const int count : {5, 6}) {
    EXPECT_EQ(Reason(), "Valid");
    server_.Put(kTarget, {{"spec", {{"replicas", count}}}});
    RunFor(1min);
  }
  EXPECT_EQ(Reason(), "CountContested");
  RunFor(9min);
  EXPECT_EQ(Reason(), "Valid");
}

// The same pool, with a service that plans one replica and has it on the node.
class PoolWithReplicaTest : public PoolControllerTest {
 protected:
  static constexpr const char* kReplicas = "/apis/apps/v1/namespaces/team/deployments/embed-g";
  static constexpr const char* kService =
      "/apis/spillway.dev/v1alpha1/namespaces/team/inferenceservices/embed";

  PoolWithReplicaTest() {
    Put(kService, R"({"metadata": {"namespace": "team"}})");
    const Json metadata = {{"namespace", "team"},
                           {"creationTimestamp", kube::FormatTime(now_)},
                           {"ownerReferences", {{{"controller", true}, {"uid", kService}}}},
                           {"labels", {{kServiceLabel, "embed"}, {kGroupLabel, "g"}, {kPoolLabel, "small"}}}};
    Json pod =
        Json::parse(R"({"spec": {"nodeName": "one", "containers": [{"resources": {"requests": {"cpu": 2}}}]},
      "status": {"conditions": [{"type": "Ready", "status": "True"}]}})");
    server_.Put(kReplicas, {{"metadata", metadata}, {"spec", {{"replicas", 1}, {"template", pod}}}});
    pod["metadata"] = metadata;
    server_.Put(kube::kPods.Path("team", "replica"), pod);
  }

  void Publish() {
    Group group{{.name = "g", .variant = "v", .pool = "small"}};
    group.port = 80;
    group.replicas = 1;
    server_.Put(kService, {{"status", {{"plan", ToJson(Plan{.groups = {group}})}}}});
  }
  double Replicas() { return NumberAt(Get(kReplicas), "/spec/replicas"); }
};

TEST_F(PoolWithReplicaTest, ANewDeploymentIsLeftAloneUntilItsPlanIsDue) {
  RunFor(5s);
  EXPECT_EQ(Replicas(), 1);
  RunFor(2min);
  EXPECT_EQ(Replicas(), 0);
}

TEST_F(PoolWithReplicaTest, AnothersCordonStartsAReplacementAndIsLeftAsItIs) {
  Publish();
  Put(kube::kNodes.Path("", "one"), R"({"spec": {"unschedulable": true}})");
  RunFor(5s);
  EXPECT_EQ(Replicas(), 2);
  EXPECT_EQ(AnnotationOf(Get(kube::kNodes.Path("", "one")), kDrainingAnnotation), "");
  Put(kube::kNodes.Path("", "one"), R"({"spec": {"unschedulable": false}})");
  RunFor(15s);
  EXPECT_EQ(Replicas(), 1);
}

TEST_F(PoolWithReplicaTest, AMachineThatIsBeingDeletedHasItsReplicaReplaced) {
  Publish();
  Put(kMachine, R"({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z", "finalizers": ["drain"]}})");
  RunFor(5s);
  EXPECT_EQ(Replicas(), 2);
  EXPECT_EQ(Count(), 1);
}

TEST_F(PoolWithReplicaTest, DriftedNodesAreEmptiedOneAtATime) {
  Publish();
  Put(kPool, R"({"spec": {"nodes": {"scaling": "Autoscaler", "scaleTargetRef": null}}})");
  AddNode("two");
  Json second = Get(kube::kPods.Path("team", "replica"));
  second["metadata"].erase("name");
  second["spec"]["nodeName"] = "two";
  server_.Put(kube::kPods.Path("team", "second"), second);
  for (const std::string node : {"one", "two"}) {
    const Json labelled = {{"metadata", {{"labels", {{kKarpenterPoolLabel, "theirs"}}}}}};
    server_.Put(kube::kNodes.Path("", node), labelled);
    server_.Put("/apis/karpenter.sh/v1/nodeclaims/" + node, labelled);
    server_.Put(
        "/apis/karpenter.sh/v1/nodeclaims/" + node,
        {{"status", {{"nodeName", node}, {"conditions", {{{"type", "Drifted"}, {"status", "True"}}}}}}});
  }
  Json plan = At(Get(kService), "/status/plan");
  plan["groups"][0]["replicas"] = 2;
  server_.Put(kService, {{"status", {{"plan", plan}}}});
  const auto is_cordoned = [&](const char* node) {
    return At(Get(kube::kNodes.Path("", node)), "/spec/unschedulable") == true;
  };

  RunFor(5min);
  EXPECT_EQ(Replicas(), 3);
  EXPECT_TRUE(is_cordoned("one"));
  EXPECT_FALSE(is_cordoned("two"));

  for (const std::string& path : {kube::kPods.Path("team", "replica"), kube::kNodes.Path("", "one"),
                                  std::string("/apis/karpenter.sh/v1/nodeclaims/one")})
    ASSERT_TRUE(server_.Delete(path).ok());
  RunFor(1min);
  EXPECT_TRUE(is_cordoned("two"));
}

}  // namespace
}  // namespace spillway
