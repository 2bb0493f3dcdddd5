#include <gmock/gmock.h>

#include <fstream>

#include "lib/api/yaml.h"
#include "lib/net/http_server.h"
#include "lib/net/serverless/aws.h"
#include "lib/net/serverless/function.h"
#include "lib/text/encodings.h"
#include "lib/text/url.h"
#include "tests/net/loopback.h"
#include "tests/shared.h"

namespace spillway::net {
namespace {

namespace fs = std::filesystem;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

TimePoint TimeOfDay() { return std::chrono::system_clock::now(); }

Request ReadVector(const std::string& text) {
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  const size_t space = line.find(' ');
  Request request{.method = line.substr(0, space),
                  .target = line.substr(space + 1, line.rfind(' ') - space - 1)};
  while (std::getline(lines, line) && !line.empty())
    request.headers.Add(line.substr(0, line.find(':')), line.substr(line.find(':') + 1));
  std::getline(lines, request.body);
  return request;
}

TEST(SignV4Test, AgreesWithAwsTestSuite) {
  SHARED_OR_SKIP(suite, "upstream/sigv4");
  int cases = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(suite)) {
    const fs::path& folder = entry.path();
    const Json context = Json::parse(*ReadSmallFile(folder / "context.json"));
    const Request expected = ReadVector(*ReadSmallFile(folder / "header-signed-request.txt"));
    Request request = ReadVector(*ReadSmallFile(folder / "request.txt"));
    if (const auto hash = expected.headers.Find("X-Amz-Content-Sha256"))
      request.headers.Add("X-Amz-Content-Sha256", *hash);
    const Headers added = SignV4({request.method, request.target, request.headers.text(), request.body},
                                 {.token = TextAt(context, "/credentials/token"),
                                  .key_id = TextAt(context, "/credentials/access_key_id"),
                                  .secret_key = TextAt(context, "/credentials/secret_access_key")},
                                 {context["region"], context["service"], *ParseTime(context["timestamp"])});
    for (const char* name : {"Authorization", "X-Amz-Date", "X-Amz-Security-Token"})
      EXPECT_EQ(added.Get(name), expected.headers.Get(name)) << folder;
    ++cases;
  }
  EXPECT_GE(cases, 10);
}

// The signature is botocore's, with the dummy keys of AWS's documentation.
TEST(SignV4Test, EncodesThePathAgain) {
  const Headers added =
      SignV4({"POST", "/2015-03-31/functions/m%3Alive/invocations",
              "Host: lambda.us-east-1.amazonaws.com\r\n", "{}"},
             {.key_id = "AKIDEXAMPLE", .secret_key = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"},
             {"us-east-1", "lambda", *ParseTime("2015-08-30T12:36:00Z")});
  EXPECT_THAT(added.Get("Authorization"),
              EndsWith("39d8f44dd138857454ce7c546b4aeda4ecb53147e2e4df91c6d80e678a3ea8dc"));
}

class IdentityTest : public testing::Test {
 protected:
  // What a call would be given now.
  std::string Now() {
    const auto seen = std::make_shared<std::string>("a wait");
    identity_->Get(
        [seen](const Result<Credential>& got) { *seen = got.ok() ? got->token : got.error().message; });
    return *seen;
  }
  void Answer(const Result<Credential>& credential) {
    RunUntil(loop_, [&] { return asked_ != nullptr; });
    std::exchange(asked_, nullptr)(credential);
  }

  EventLoop loop_;
  Identity::Use asked_;
  std::shared_ptr<Identity> identity_ =
      Identity::Start(loop_, [this](Identity::Use use) { asked_ = std::move(use); });
};

TEST_F(IdentityTest, RenewsFifteenMinutesEarlyOrElseHalfWay) {
  EXPECT_EQ(TimeToRenewal(1h), 45min);
  EXPECT_EQ(TimeToRenewal(10min), 5min);
  EXPECT_EQ(TimeToRenewal(1ms), 1s);
}

TEST_F(IdentityTest, CallsWaitOnlyForTheFirstAttempt) {
  EXPECT_EQ(Now(), "a wait");
  Answer(Fail("denied"));
  RunUntil(loop_, [&] { return asked_ != nullptr; });
  EXPECT_EQ(Now(), "denied");
  Answer(Credential{.token = "first"});
  EXPECT_EQ(Now(), "first");
}

TEST_F(IdentityTest, ARefusalRenewsAndAFailedRenewalKeepsTheOldCredential) {
  Answer(Credential{.token = "first", .expires = TimeOfDay() + 1h});
  identity_->Doubt();
  Answer(Fail("unreachable"));
  EXPECT_EQ(Now(), "first");
  Answer(Credential{.token = "second", .expires = TimeOfDay() + 1h});
  EXPECT_EQ(Now(), "second");
}

TEST_F(IdentityTest, NeverGivesAnExpiredCredential) {
  Answer(Credential{.token = "stale", .expires = TimeOfDay() - 1s});
  EXPECT_THAT(Now(), HasSubstr("clock"));
}

// A server on loopback that notes each request.
struct Stub {
  explicit Stub(EventLoop& loop)
      : server(*HttpServer::Listen(loop, {}, [this](Request request, Responder responder) {
          seen.push_back(std::move(request));
          responder.Send(answer);
        })) {}

  [[nodiscard]] std::string address() const { return std::format("127.0.0.1:{}", server->port()); }
  [[nodiscard]] std::string url() const { return "http://" + address(); }

  Response answer{.body = "answer"};
  std::vector<Request> seen;
  std::unique_ptr<HttpServer> server;
};

class FunctionTest : public testing::Test {
 protected:
  // Whatever this machine's own environment holds, credentials come only from `issuer_`.
  FunctionTest() {
    for (const char* name :
         {"AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_WEB_IDENTITY_TOKEN_FILE",
          "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"}) {
      Set(name, "");
    }
    Set("GCE_METADATA_HOST", issuer_.address());
    Set("AWS_ENDPOINT_URL_STS", issuer_.url());
    Set("SPILLWAY_SECRETS_FOLDER", folder_);
    fs::create_directories(folder_ / "model");
  }
  void TearDown() override { fs::remove_all(folder_); }

  static void Set(const char* name, const std::string& value) {
    setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  }

  std::string Save(const std::string& file, std::string_view text) {
    std::ofstream(folder_ / file) << text;
    return folder_ / file;
  }

  Function Open(std::string provider, EndpointAuth auth = {}, const std::string& path = "") {
    return *Function::At(loop_, {std::move(provider), platform_.url() + path, std::move(auth)});
  }
  Function OpenInvoke() {
    return Open("AwsLambda", {.anonymous = true}, "/2015-03-31/functions/m/invocations");
  }

  Result<Response> Call(Function function, Request request = {.target = "/infer"}) {
    std::optional<Result<Response>> outcome;
    function.Send(std::move(request), 60s, [&](Result<Response> response) { outcome = std::move(response); });
    EXPECT_FALSE(outcome.has_value());
    RunUntil(loop_, [&] { return outcome.has_value(); });
    return std::move(outcome).value_or(Fail("no answer"));
  }
  std::string ProblemWith(Function function) {
    const Result<Response> outcome = Call(std::move(function));
    return outcome.ok() ? "" : outcome.error().message;
  }

  std::string IssueIdToken(Seconds lifetime) {
    std::string claims =
        EncodeBase64(Dump({{"aud", "~~~~~????"}, {"exp", SecondOf(TimeOfDay() + lifetime)}}));
    std::erase(claims, '=');
    std::ranges::replace(claims, '/', '_');
    std::ranges::replace(claims, '+', '-');
    return issuer_.answer.body = "head." + claims + ".signature";
  }

  [[nodiscard]] std::string_view Sent(std::string_view header) const {
    return platform_.seen.back().headers.Get(header);
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / std::format("spillway-secrets-{}", getpid());
  const SecretHeader header_{.prefix = "Bearer ", .secret = "model", .key = "token"};
  EventLoop loop_;
  Stub platform_{loop_};
  Stub issuer_{loop_};
};

TEST_F(FunctionTest, AsksForNoIdentityUnlessItsProviderNeedsOne) {
  Set("AWS_CONTAINER_CREDENTIALS_FULL_URI", issuer_.url());
  for (const char* provider : {"Http", "Knative"}) EXPECT_EQ(Call(Open(provider))->body, "answer");
  for (const char* provider : {"AwsLambda", "CloudRun"})
    EXPECT_EQ(Call(Open(provider, {.anonymous = true}))->body, "answer");
  EXPECT_TRUE(issuer_.seen.empty());
  for (const Request& request : platform_.seen) EXPECT_EQ(request.headers.text(), "");
}

TEST_F(FunctionTest, FollowsAMountedSecret) {
  const Function function = Open("Http", {.header = header_});
  EXPECT_THAT(ProblemWith(function), HasSubstr("key token of Secret model"));
  EXPECT_TRUE(platform_.seen.empty());
  for (const std::string value : {"first", "second"}) {
    Save("model/token", value + "\r\n");
    Timer pause(loop_, [&] { loop_.Stop(); });
    pause.FireAfter(1s);
    loop_.Run();
    ASSERT_TRUE(Call(function, {.target = "/", .headers = {{"authorization", "caller"}}}).ok());
    EXPECT_EQ(platform_.seen.back().headers.text(), "Authorization: Bearer " + value + "\r\n");
  }
  EXPECT_EQ(platform_.server->connections(), 1);
}

TEST_F(FunctionTest, RefusesWhatCannotWorkOrWouldLeak) {
  const std::pair<Access, std::string> cases[] = {
      {{"CloudRun", "http://model.example"}, "unencrypted"},
      {{"AwsLambda", "http://lambda.example", {.region = "us-east-1"}}, "unencrypted"},
      {{"Http", "http://127.0.0.1.example", {.header = header_}}, "unencrypted"},
      {{"AwsLambda", "https://lambda.model.example"}, "set auth.region"},
      {{"AwsLambda", "https://a.example/2015-03-31/functions/m", {.region = "r"}}, "/invocations"},
      {{"AwsLambda", "https://a.example", {.region = "r", .header = header_}},
       "takes the Authorization header"},
      {{"Azure", "https://a.example"}, "no provider Azure"}};
  for (const auto& [access, problem] : cases)
    EXPECT_THAT(Function::At(loop_, access).error().message, HasSubstr(problem));
  EXPECT_TRUE(Function::At(loop_, {"Knative", "http://m.ns.svc.cluster.local", {.header = header_}}).ok());
}

TEST_F(FunctionTest, FindsTheRegionInAwsHostNames) {
  EXPECT_EQ(RegionIn("abc.lambda-url.eu-west-1.on.aws"), "eu-west-1");
  EXPECT_EQ(RegionIn("lambda.cn-north-1.amazonaws.com.cn"), "cn-north-1");
  EXPECT_EQ(RegionIn("vpce-1-a.lambda.us-east-2.vpce.amazonaws.com"), "us-east-2");
}

TEST_F(FunctionTest, TellsThePlatformsRefusalsFromTheModelServers) {
  const Headers page = {{"Content-Type", "text/html; charset=UTF-8"}};
  const Headers aws = {{"x-amzn-ErrorType", "SomeException"}};
  constexpr int kFails = 0;
  const struct {
    std::string provider;
    bool forwards;
    Response answer;
    int status;
  } cases[] = {{"Http", false, {401}, kFails},
               {"Http", true, {401}, 401},
               {"Http", false, {422}, 422},
               {"AwsLambda", true, {403, aws}, kFails},
               {"AwsLambda", false, {404, aws}, kFails},
               {"AwsLambda", false, {404}, 404},
               {"AwsLambda", false, {429, aws}, 429},
               {"CloudRun", true, {403, page}, kFails},
               {"CloudRun", false, {404, page}, kFails},
               {"CloudRun", false, {429, page}, 429},
               {"CloudRun", false, {404, {}, "no such model"}, 404},
               {"Knative", false, {503, {}, "pending request queue full\n"}, 429},
               {"Knative", false, {503, {}, "loading"}, 503},
               {"Knative", false, {404}, kFails}};
  for (const auto& c : cases) {
    platform_.answer = c.answer;
    const Result<Response> outcome =
        Call(Open(c.provider, {.forward_credentials = c.forwards, .anonymous = true}));
    EXPECT_EQ(outcome.ok() ? outcome->status : kFails, c.status) << c.provider << " " << c.answer.status;
  }
}

TEST_F(FunctionTest, CloudRunGetsAnIdTokenThatIsRenewedWithoutACall) {
  IssueIdToken(4s);
  const Function function = Open("CloudRun", {}, "/stage");
  RunUntil(loop_, [&] { return issuer_.seen.size() == 1; });
  const std::string token = IssueIdToken(1h);
  RunUntil(loop_, [&] { return issuer_.seen.size() == 2; });
  RunUntil(loop_,
           [&] { return Call(function).ok() && Sent("X-Serverless-Authorization") == "Bearer " + token; });
  EXPECT_THAT(issuer_.seen[0].target,
              EndsWith("/default/identity?audience=" + PercentEncode(platform_.url())));
  EXPECT_EQ(issuer_.seen[0].headers.Get("Metadata-Flavor"), "Google");
  EXPECT_EQ(platform_.seen.back().target, "/stage/infer");
}

TEST_F(FunctionTest, WithoutCredentialsNothingIsSentAndTheCauseIsNamed) {
  EXPECT_THAT(ProblemWith(Open("AwsLambda", {.region = "r"})), HasSubstr("no AWS credentials"));
  EXPECT_THAT(ProblemWith(Open("CloudRun")), HasSubstr("holds no credentials"));
  issuer_.answer = {.status = 403, .body = "<Error>\n<Code>AccessDenied</Code>"};
  Set("AWS_WEB_IDENTITY_TOKEN_FILE", Save("jwt", "a.b.c"));
  EXPECT_THAT(ProblemWith(Open("AwsLambda", {.region = "r"})),
              AllOf(StartsWith("AWS STS"), HasSubstr("AccessDenied")));
  EXPECT_TRUE(platform_.seen.empty());
}

TEST_F(FunctionTest, ACallCancelledWhileItWaitsForCredentialsIsNeverSent) {
  IssueIdToken(1h);
  Function function = Open("CloudRun");
  function.Send({.target = "/cancelled"}, 60s, [](const auto&) { FAIL(); }).Cancel();
  EXPECT_TRUE(Call(std::move(function)).ok());
  EXPECT_EQ(platform_.seen.size(), 1);
}

TEST_F(FunctionTest, PodIdentityRereadsItsTokenForEachRenewal) {
  Set("AWS_CONTAINER_CREDENTIALS_FULL_URI", issuer_.url() + "/v1/credentials");
  Set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", Save("jwt", "old\n"));
  const auto issue = [&](const std::string& key, Seconds lifetime) {
    const std::string expires =
        std::format("{:%FT%T}Z", std::chrono::floor<std::chrono::seconds>(TimeOfDay() + lifetime));
    issuer_.answer.body =
        Dump({{"AccessKeyId", key}, {"SecretAccessKey", "s"}, {"Token", "t"}, {"Expiration", expires}});
  };
  issue("FIRST", 3s);
  const Function function = Open("AwsLambda", {.region = "eu-west-1"});
  RunUntil(loop_, [&] { return issuer_.seen.size() == 1; });
  Save("jwt", "new");
  issue("SECOND", 6h);
  const Request request{.target = "/",
                        .headers = {{"X-Amz-Date", "caller's"}, {"Authorization", "caller's"}}};
  RunUntil(loop_, [&] { return issuer_.seen.size() == 2; });
  RunUntil(loop_, [&] {
    return Call(function, request).ok() && Sent("Authorization").find("=SECOND/") != std::string::npos;
  });
  EXPECT_EQ(issuer_.seen[0].target, "/v1/credentials");
  EXPECT_EQ(issuer_.seen[0].headers.Get("Authorization"), "old");
  EXPECT_EQ(issuer_.seen[1].headers.Get("Authorization"), "new");
  EXPECT_THAT(platform_.seen.back().headers.text(), Not(HasSubstr("caller's")));
  EXPECT_EQ(Sent("X-Amz-Security-Token"), "t");
}

TEST_F(FunctionTest, InvokeCarriesAnyBytesBothWays) {
  const std::string bytes("\xff\0\"", 3);
  platform_.answer.body = Dump({{"statusCode", 201},
                                {"headers", {{"X-Rows", 2}, {"content-length", "1"}, {"a\r\nb", "c"}}},
                                {"body", EncodeBase64(bytes)},
                                {"isBase64Encoded", true}});
  const Headers json = {{"Content-Type", "application/json"}};
  const Response answer = *Call(OpenInvoke(), {.target = "/infer?top=3", .headers = json, .body = bytes});
  EXPECT_EQ(answer.status, 201);
  EXPECT_EQ(answer.body, bytes);
  EXPECT_EQ(answer.headers.text(), "X-Rows: 2\r\nContent-Type: application/json\r\n");
  const Json event = Json::parse(platform_.seen.back().body);
  EXPECT_EQ(DecodeBase64(TextAt(event, "/body")), bytes);
  EXPECT_EQ(event["rawPath"], "/infer");
  EXPECT_EQ(event["rawQueryString"], "top=3");
  EXPECT_EQ(event["headers"], Json({{"content-type", "application/json"}}));
  EXPECT_EQ(platform_.seen.back().target, "/2015-03-31/functions/m/invocations");

  platform_.answer.body = R"({"score": NaN})";
  EXPECT_EQ(Call(OpenInvoke(), {.target = "/", .headers = json, .body = "\"é\""})->body,
            platform_.answer.body);
  EXPECT_EQ(Json::parse(platform_.seen.back().body)["body"], "\"é\"");
}

TEST_F(FunctionTest, InvokeFailsOnWhatIsNoAnswerAndQuotesNeitherInputNorTokens) {
  const std::pair<Response, std::string> cases[] = {
      {{200, {{"X-Amz-Function-Error", "Unhandled"}}, R"({"errorType":"KeyError","errorMessage":"PRIVATE"})"},
       "KeyError"},
      {{403, {{"x-amzn-ErrorType", "InvalidSignature"}}, R"({"message":"PRIVATE"})"}, "InvalidSignature"},
      {{413, {{"x-amzn-ErrorType", "RequestTooLargeException"}}}, "RequestTooLarge"},
      {{200, {}, R"({"statusCode":1e30})"}, "statusCode"},
      {{200, {}, R"({"statusCode":200,"body":"!","isBase64Encoded":true})"}, "base64"}};
  for (const auto& [answer, problem] : cases) {
    platform_.answer = answer;
    EXPECT_THAT(ProblemWith(OpenInvoke()), AllOf(HasSubstr(problem), Not(HasSubstr("PRIVATE"))));
  }
}

}  // namespace
}  // namespace spillway::net
