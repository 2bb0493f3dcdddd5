#include "gateway/cluster_view.h"

#include <gmock/gmock.h>

namespace spillway::gateway {
namespace {

// The view of a pod that has only the Secret "mounted".
class ServiceViewTest : public testing::Test {
 protected:
  void Declare(const std::string& secret) {
    Json service =
        Json::parse(R"({"metadata": {"name": "s"}, "status": {"plan": {}}, "spec": {"slo": {"latency": "1s"},
      "variants": [{"name": "v", "pools": ["p"], "port": 80, "template": {"spec": {"containers": [{"name": "c"}]}}}]}})");
    if (!secret.empty()) service["spec"]["gateway"]["apiKeys"]["secretName"] = secret;
    ASSERT_TRUE(view_.Update(service, now_).ok());
  }
  std::string KeysAfter(Seconds time) {
    return view_.RoutingFor({}, "", 80, now_ += time).value().settings.api_keys;
  }

  TimePoint now_{1000h};
  ServiceView view_{[](const std::string& secret) { return secret == "mounted"; }};
};

TEST_F(ServiceViewTest, GoesByTheKeysThatItHadUntilItsReplacementIsOverdue) {
  for (const std::string before : {"", "mounted"}) {
    Declare(before);
    Declare("new");
    EXPECT_EQ(KeysAfter(4min), before);
    Declare("newer");
    EXPECT_EQ(KeysAfter(2min), "newer");
  }
}

TEST_F(ServiceViewTest, OneThatStartsWithoutItsSecretIsNeverOpen) {
  Declare("new");
  EXPECT_EQ(KeysAfter(0s), "new");
  Declare("new");
  EXPECT_EQ(KeysAfter(0s), "new");
}

}  // namespace
}  // namespace spillway::gateway
