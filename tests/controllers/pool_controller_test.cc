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

}  // namespace
}  // namespace spillway
