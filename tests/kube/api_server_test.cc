// Needs a real API server, so test_api_server.py starts one and runs these.

#include "lib/kube/cache.h"
#include "lib/kube/events.h"
#include "lib/kube/leader_election.h"
#include "tests/kube/support.h"

namespace spillway::kube {
namespace {

using ::testing::HasSubstr;

constexpr Resource kConfigMaps{.api_version = "v1", .plural = "configmaps"};
constexpr Resource kLeases{.api_version = "coordination.k8s.io/v1", .plural = "leases"};

class ApiServerTest : public testing::Test {
 protected:
  void SetUp() override {
    // Not KUBECONFIG, which may point at a cluster that somebody cares about.
    const char* path = std::getenv("SPILLWAY_TEST_KUBECONFIG");
    if (path == nullptr) GTEST_SKIP() << "test_api_server.py runs this";
    const Result<Config> config = ReadKubeconfig(path);
    ASSERT_TRUE(config.ok()) << config.error().message;
    config_ = *config;
    client_ = std::make_unique<Client>(config_);
    const Result<Json> ns =
        client_->Create("/api/v1/namespaces", {{"metadata", {{"generateName", "test-"}}}});
    ASSERT_TRUE(ns.ok()) << ns.error().message;
    ns_ = KeyOf(*ns);
  }

  Result<Json> Apply(const std::string& name, const Labels& data) {
    return client_->Apply(kConfigMaps.Path(ns_, name),
                          {{"apiVersion", "v1"},
                           {"kind", "ConfigMap"},
                           {"metadata", {{"name", name}, {"labels", {{"a.b/mine", "yes"}}}}},
                           {"data", data}});
  }

  std::unique_ptr<LeaderElection> Candidate(const std::string& identity, Seconds lease_duration = 1h) {
    return std::make_unique<LeaderElection>(*client_,
                                            LeaderElection::Options{.ns = ns_,
                                                                    .name = "lease",
                                                                    .identity = identity,
                                                                    .lease_duration = lease_duration,
                                                                    .renew_deadline = lease_duration / 2,
                                                                    .retry_period = 20ms});
  }

  Config config_;
  std::unique_ptr<Client> client_;
  std::string ns_;
};

TEST_F(ApiServerTest, AppliesPatchesAndDeletes) {
  const std::string path = kConfigMaps.Path(ns_, "a");
  ASSERT_TRUE(Apply("a", {{"kept", "1"}, {"dropped", "1"}}).ok());
  ASSERT_TRUE(client_->MergePatch(path, {{"data", {{"kept", "by hand"}, {"theirs", "1"}}}}).ok());
  EXPECT_EQ(Dump(At(*Apply("a", {{"kept", "2"}}), "/data")), R"({"kept":"2","theirs":"1"})");
  EXPECT_EQ(client_->MergePatch(path, {{"metadata", {{"resourceVersion", "1"}}}}).error().code, kConflict);
  EXPECT_TRUE(client_->Delete(path).ok());
  const Error error = client_->Get(path).error();
  EXPECT_EQ(error.code, kNotFound);
  EXPECT_EQ(error.message, "configmaps \"a\" not found");
}

TEST_F(ApiServerTest, TrustsOnlyTheConfiguredAuthorityAndName) {
  Config config = config_;
  config.server.tls_server_name = "other.invalid";
  EXPECT_THAT(Client(config).Get("/version").error().message, HasSubstr("hostname verification failed"));
  config = config_;
  config.server.authority.clear();
  EXPECT_THAT(Client(config).Get("/version").error().message, HasSubstr("server verification failed"));
  config.server.insecure = true;
  EXPECT_TRUE(Client(config).Get("/version").ok());
}

TEST_F(ApiServerTest, FindsPathsByDiscovery) {
  EXPECT_EQ(*client_->PathOf("apps/v1", "Deployment", "a", "b"), kDeployments.Path("a", "b"));
  EXPECT_EQ(*client_->PathOf("v1", "Node", "a", "b"), "/api/v1/nodes/b");
  EXPECT_THAT(client_->PathOf("apps/v1", "Deployment", "", "b").error().message,
              HasSubstr("needs a namespace"));
  EXPECT_EQ(client_->PathOf("a.example/v1", "B", "a", "b").error().message,
            "the cluster has no kind B in a.example/v1");
}

TEST_F(ApiServerTest, CachesMoreThanAPageAndFollowsChanges) {
  for (int i = 0; i < 510; ++i)
    ASSERT_TRUE(Apply(std::to_string(i), {{"owner", i < 2 ? "few" : "many"}}).ok());
  Cache<std::string> cache(
      *client_, {.collection = WithQuery(kConfigMaps.Collection(ns_), "labelSelector", "a.b/mine in (yes)"),
                 .trim = [](const Json& object) { return TextAt(object, "/data/owner"); },
                 .index = std::identity()});
  cache.Start();
  ASSERT_TRUE(Eventually([&] { return cache.synced(); }));
  EXPECT_EQ(cache.All().size(), 510);
  EXPECT_EQ(cache.Indexed("few").size(), 2);

  ASSERT_TRUE(Apply("0", {{"owner", "many"}}).ok());
  ASSERT_TRUE(client_->Delete(kConfigMaps.Path(ns_, "1")).ok());
  ASSERT_TRUE(Eventually([&] { return cache.Find(Key(ns_, "1")) == nullptr; }));
  EXPECT_EQ(*cache.Find(Key(ns_, "0")), "many");
  EXPECT_EQ(cache.Indexed("few").size(), 0);
  EXPECT_EQ(cache.Indexed("many").size(), 509);
}

TEST_F(ApiServerTest, CountsRepeatedEvents) {
  Events events(*client_, "pod");
  const Subject subject{.kind = "InferenceService", .ns = ns_, .name = "a"};
  const Event event{
      .warning = true, .reason = "PoolMissing", .note = std::string(1019, 'x') + "\u20ac and more"};
  const TimePoint now = std::chrono::system_clock::now();
  const auto listed = [&] { return *client_->List("/apis/events.k8s.io/v1/namespaces/" + ns_ + "/events"); };
  events.Record(subject, event, now);
  events.Record(subject, event, now + 1min);
  EXPECT_EQ(TextAt(listed(), "/0/type"), "Warning");
  EXPECT_EQ(NumberAt(listed(), "/0/series/count"), 0);
  events.Record(subject, event, now + 11min);
  EXPECT_EQ(NumberAt(listed(), "/0/series/count"), 3);
  EXPECT_EQ(listed().size(), 1);
  events.Record(subject, {.reason = "PoolMissing", .note = "another"}, now + 12min);
  EXPECT_EQ(listed().size(), 2);

  events.Record({.kind = "CapacityPool", .name = ns_}, event, now);
  EXPECT_EQ(client_->List(WithQuery("/api/v1/events", "fieldSelector", "involvedObject.name=" + ns_))->size(),
            1);
}

TEST_F(ApiServerTest, OneCandidateLeadsAndHandsOver) {
  auto first = Candidate("first");
  ASSERT_TRUE(Eventually([&] { return first->leading(); }));
  const auto second = Candidate("second");
  std::set<std::string> renewals;
  ASSERT_TRUE(Eventually([&] {
    EXPECT_FALSE(second->leading());
    renewals.insert(TextAt(*client_->Get(kLeases.Path(ns_, "lease")), "/spec/renewTime"));
    return renewals.size() > 5;
  }));
  first.reset();
  EXPECT_TRUE(Eventually([&] { return second->leading(); }));
  EXPECT_EQ(NumberAt(*client_->Get(kLeases.Path(ns_, "lease")), "/spec/leaseTransitions"), 1);
}

TEST_F(ApiServerTest, ALeaderYieldsToAnotherHolderUntilThatOneFallsSilent) {
  const auto candidate = Candidate("candidate");
  ASSERT_TRUE(Eventually([&] { return candidate->leading(); }));
  const auto hold_for = [&](int seconds) {
    return client_->MergePatch(kLeases.Path(ns_, "lease"),
                               {{"spec",
                                 {{"holderIdentity", "other"},
                                  {"leaseDurationSeconds", seconds},
                                  {"renewTime", "2999-01-01T00:00:00.000000Z"}}}});
  };
  ASSERT_TRUE(hold_for(3600).ok());
  ASSERT_TRUE(Eventually([&] { return !candidate->leading(); }));
  ASSERT_TRUE(hold_for(1).ok());
  EXPECT_TRUE(Eventually([&] { return candidate->leading(); }));
}

TEST_F(ApiServerTest, ALeaderThatCannotRenewStopsLeading) {
  const auto candidate = Candidate("candidate", 4s);
  ASSERT_TRUE(Eventually([&] { return candidate->leading(); }));
  // Nothing can be made anew in a namespace that is going.
  ASSERT_TRUE(client_->Delete("/api/v1/namespaces/" + ns_).ok());
  EXPECT_TRUE(Eventually([&] { return !candidate->leading(); }));
}

}  // namespace
}  // namespace spillway::kube
