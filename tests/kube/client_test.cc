#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include "lib/kube/admin_server.h"
#include "lib/kube/cache.h"
#include "tests/kube/support.h"

namespace spillway::kube {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Server = ScriptedServer;

constexpr std::string_view kKubeconfig = R"(current-context: one
contexts:
- {name: one, context: {cluster: c, user: u, namespace: team}}
- {name: lost, context: {cluster: nowhere}}
- {name: other, context: {cluster: c, user: impersonator}}
- {name: plugin, context: {cluster: c, user: plugin}}
clusters:
- {name: c, cluster: {server: "https://127.0.0.1:1", certificate-authority-data: UEVNCg==}}
users:
- {name: u, user: {tokenFile: token}}
- {name: impersonator, user: {token: t, as: reader}}
- name: plugin
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: [a b], env: [{name: E, value: e}]}
)";

TEST(ConfigTest, TheFirstDefinitionWinsAndPathsAreRelativeToIt) {
  TemporaryFolder folder;
  const std::string first = folder.Write("a/config", kKubeconfig);
  const std::string second =
      folder.Write("b/config", "{current-context: lost, users: [{name: u, user: {token: t}}]}");
  const Result<Config> config = ReadKubeconfig("absent:" + first + ":" + second);
  ASSERT_TRUE(config.ok()) << config.error().message;
  EXPECT_EQ(config->ns, "team");
  EXPECT_EQ(config->server.authority, "PEM\n");
  EXPECT_EQ(config->token, "");
  EXPECT_EQ(config->token_file, folder.Write("a/token", ""));

  EXPECT_THAT(ReadKubeconfig(first, "lost").error().message, HasSubstr("no cluster \"nowhere\""));
  EXPECT_THAT(ReadKubeconfig(first, "other").error().message, HasSubstr("\"as\" is not supported"));
  EXPECT_THAT(ReadKubeconfig("absent").error().message, HasSubstr("set KUBECONFIG"));
}

TEST(CredentialsTest, RereadsATokenFileEveryMinute) {
  TemporaryFolder folder;
  Credentials credentials({.token_file = folder.Write("token", "old\n")});
  EXPECT_EQ(credentials.Get(TimePoint(0s))->token, "old");
  folder.Write("token", "new\n");
  EXPECT_EQ(credentials.Get(TimePoint(59s))->token, "old");
  EXPECT_EQ(credentials.Get(TimePoint(60s))->token, "new");
}

TEST(CredentialsTest, RerunsAPluginWhenItsTokenExpires) {
  TemporaryFolder folder;
  folder.Write("plugin", R"(#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" | grep -q ExecCredential &&
echo '{"status": {"token": "'"$1 $E"'", "expirationTimestamp": "1970-01-01T01:00:00Z"}}')");
  Credentials credentials(*ReadKubeconfig(folder.Write("config", kKubeconfig), "plugin"));
  EXPECT_EQ(credentials.Get(TimePoint(0s))->token, "a b e");
  folder.Write("plugin", "#!/bin/sh\nexit 3");
  EXPECT_EQ(credentials.Get(TimePoint(59min))->token, "a b e");
  EXPECT_THAT(credentials.Get(TimePoint(1h)).error().message, HasSubstr("plugin: exited with status 3"));
}

TEST(ClientTest, RetriesWhenAskedOnOneConnection) {
  const Server server({Server::Reply(429, "", "Retry-After: 0\r\n"), Server::Reply(200, R"({"a": 1})"),
                       Server::Reply(503, R"({"message": "later"})", "Retry-After: 3600\r\n"),
                       Server::Reply(200, "<html>"), Server::Reply(200, "{}")});
  Client client(server.config());
  EXPECT_EQ(Dump(*client.Get("/a")), R"({"a":1})");
  const Error error = client.Get("/b").error();
  EXPECT_EQ(error.code, 503);
  EXPECT_EQ(error.message, "later");
  EXPECT_THAT(client.Get("/c").error().message, HasSubstr("without a JSON object"));
  EXPECT_THAT(client.List("/d").error().message, HasSubstr("not a list"));
  EXPECT_EQ(server.connections(), 1);
}

TEST(ClientTest, TakesUpARotatedTokenAtTheFirstRefusal) {
  const Server server({Server::Reply(200, "{}"), Server::Reply(401, ""), Server::Reply(401, "")});
  TemporaryFolder folder;
  Client client({.server = server.config().server, .token_file = folder.Write("token", "old")});
  EXPECT_TRUE(client.Get("/").ok());
  folder.Write("token", "new");
  EXPECT_EQ(client.Get("/").error().code, 401);
  ASSERT_EQ(server.requests().size(), 3);
  EXPECT_THAT(server.requests().back(), HasSubstr("Authorization: Bearer new\r\n"));
}

TEST(ClientTest, GivesUpOnASilentServer) {
  const Server server({});
  EXPECT_EQ(Client(server.config()).Send({.path = "/", .timeout = 50ms}).error().code, 0);
}

TEST(ClientTest, AsksWhetherItMayWriteBeforeEachAttempt) {
  const Server server({Server::Reply(429, "{}", "Retry-After: 0\r\n"), Server::Reply(200, "{}")});
  Client client(server.config(), [&] { return server.requests().empty(); });
  EXPECT_EQ(client.Delete("/things/a").error().code, kConflict);
  EXPECT_TRUE(client.Get("/things/a").ok());
  EXPECT_THAT(server.requests(), ElementsAre(StartsWith("DELETE"), StartsWith("GET")));
}

TEST(ClientTest, KeepsNamesFromChangingThePath) {
  EXPECT_EQ(WithQuery(kPods.Path("a", "b?c"), "labelSelector", "d=e&f"),
            "/api/v1/namespaces/a/pods/b%3Fc?labelSelector=d%3De%26f");
  const Server server({});
  Client client(server.config());
  EXPECT_FALSE(client.PathOf("v1", "Pod", "a", "b/exec").ok());
  EXPECT_FALSE(client.Delete(kPods.Path("a", "")).ok());
  EXPECT_EQ(server.connections(), 0);
}

std::string Object(std::string_view name, int version) {
  return std::format(R"({{"metadata": {{"name": "{}", "resourceVersion": "{}"}}}})", name, version);
}

std::string Line(std::string_view type, const std::string& object) {
  return std::format("{{\"type\": \"{}\", \"object\": {}}}\n", type, object);
}

Server::Step Page(const std::string& items, int version, std::string_view next = "") {
  return Server::Reply(
      200, std::format(R"({{"items": [{}], "metadata": {{"resourceVersion": "{}", "continue": "{}"}}}})",
                       items, version, next));
}

// Runs a cache until it has asked for more than the script holds, and returns its changes.
std::vector<std::string> ChangesFrom(const Server& server, size_t requests, Seconds max_silence = 1h) {
  Client client(server.config());
  std::vector<std::string> changes;
  const auto trim = [](const Json& object) {
    if (KeyOf(object) == "bad") throw std::runtime_error("cannot be trimmed");
    return KeyOf(object) + TextAt(object, "/metadata/resourceVersion");
  };
  const auto note = [&](const std::string* before, const std::string* after) {
    changes.push_back((before == nullptr ? "" : *before) + ">" + (after == nullptr ? "" : *after));
  };
  Cache<std::string> cache(client, {.collection = "/things",
                                    .trim = trim,
                                    .on_change = note,
                                    .on_synced = [&] { changes.emplace_back("synced"); },
                                    .timing = {.first_backoff = 1ms, .max_silence = max_silence}});
  cache.Start();
  EXPECT_TRUE(Eventually([&] { return server.requests().size() >= requests; }));
  cache.Stop();  // In the middle of a watch that would otherwise last an hour.
  return changes;
}

TEST(CacheTest, ResumesAfterStreamsThatEndOrBreak) {
  const std::string split = Line("MODIFIED", Object("a", 3));
  const Server server(
      {Page(Object("a", 1), 2, "x/y"), Page(Object("bad", 2), 2),
       Server::Stream({split.substr(0, 9), split.substr(9) + Line("BOOKMARK", Object("", 4)), ""}),
       Server::Stream({Line("DELETED", Object("a", 5)), split.substr(0, 9)}, true), Server::Reply(500, "")});
  EXPECT_THAT(ChangesFrom(server, 6), ElementsAre(">a1", "synced", "a1>a3", "a3>"));
  EXPECT_THAT(server.requests(), ElementsAre(StartsWith("GET /things?limit=500 "), HasSubstr("continue=x"),
                                             HasSubstr("resourceVersion=2"), HasSubstr("resourceVersion=4"),
                                             HasSubstr("resourceVersion=5"), HasSubstr("resourceVersion=5")));
}

TEST(CacheTest, ListsAgainWhenChangesWereMissed) {
  for (const Server::Step& expiry :
       {Server::Reply(410, "{}"), Server::Stream({Line("ERROR", R"({"code": 410})")}),
        Server::Stream({"nonsense\n"})}) {
    SCOPED_TRACE(expiry.bytes);
    const Server server({Page(Object("a", 1) + "," + Object("b", 2), 2), expiry, Page("", 8, "expires"),
                         Server::Reply(410, "{}"), Page(Object("b", 2) + "," + Object("c", 9), 9)});
    EXPECT_THAT(ChangesFrom(server, 6), ElementsAre(">a1", ">b2", "synced", ">c9", "a1>"));
    EXPECT_THAT(server.requests().back(), HasSubstr("resourceVersion=9"));
  }
}

TEST(CacheTest, ReconnectsAfterSilence) {
  const Server server({Page("", 7), Server::Stream({})});
  EXPECT_THAT(ChangesFrom(server, 3, 50ms), ElementsAre("synced"));
  EXPECT_THAT(server.requests().at(2), HasSubstr("resourceVersion=7"));
}

TEST(CacheTest, ARecheckFindsWhatASilentWatchMissed) {
  const Server server({Page("", 7), Server::Stream({}), Server::Stream({Line("ADDED", Object("a", 8))})});
  Client client(server.config());
  Cache<std::string> cache(client, {.collection = "/things",
                                    .trim = KeyOf,
                                    .timing = {.first_backoff = 1h, .max_silence = 1h, .above_doubt = 50ms}});
  cache.Start();
  ASSERT_TRUE(Eventually([&] { return server.requests().size() == 2; }));
  ASSERT_TRUE(Eventually([&] {
    cache.Recheck();
    return server.requests().size() > 2;
  }));
  EXPECT_TRUE(Eventually([&] { return cache.Find("a") != nullptr; }));
  EXPECT_THAT(server.requests().at(2), HasSubstr("resourceVersion=7"));
}

TEST(AdminServerTest, ServesHealthMetricsAndRoutesOnOneAddress) {
  std::atomic<bool> ready = false;
  const auto registry = std::make_shared<prometheus::Registry>();
  prometheus::BuildCounter().Name("calls_total").Register(*registry).Add({}).Increment();
  const auto echo = [](const HttpServer::Query& query) { return HttpReply{.body = query.find("q")->second}; };
  const auto server = StartAdminServer({.address = "127.0.0.2",
                                        .port = 0,
                                        .ready = [&] { return ready.load(); },
                                        .metrics = registry,
                                        .routes = {{"/echo", echo}}});
  const int port = (*server)->port();
  const auto get = [&](const std::string& path) {
    return (*HttpConnection::To({.url = std::format("http://127.0.0.2:{}", port)}))->Send({.path = path});
  };
  EXPECT_EQ(get("/healthz")->status, 200);
  EXPECT_EQ(get("/readyz")->status, 503);
  ready = true;
  EXPECT_EQ(get("/readyz")->status, 200);
  EXPECT_THAT(get("/metrics")->body, HasSubstr("calls_total 1"));
  EXPECT_EQ(get(WithQuery("/echo", "q", "a+b &c=%41"))->body, "a+b &c=%41");
  EXPECT_EQ(get("/other")->status, 404);
  EXPECT_THAT(HttpServer::Start("127.0.0.2", port, {}).error().message, HasSubstr("already in use"));
  EXPECT_TRUE(HttpServer::Start("127.0.0.3", port, {}).ok());
}

TEST(AdminServerTest, ServesOverIpv6) {
  const auto server = StartAdminServer({.address = "::1", .port = 0, .ready = [] { return true; }});
  if (!server.ok()) GTEST_SKIP() << server.error().message;
  const auto connection = HttpConnection::To({.url = std::format("http://[::1]:{}", (*server)->port())});
  EXPECT_EQ((*connection)->Send({.path = "/readyz"})->status, 200);
}

}  // namespace
}  // namespace spillway::kube
