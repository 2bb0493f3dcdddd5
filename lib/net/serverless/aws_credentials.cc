#include "lib/api/json.h"
#include "lib/net/serverless/aws.h"
#include "lib/text/encodings.h"
#include "lib/text/url.h"

namespace spillway::net {
namespace {

std::optional<Credential> Temporary(Credential credential, const std::string& expiration) {
  const std::optional<TimePoint> expires = ParseTime(expiration);
  if (!expires || credential.key_id.empty() || credential.secret_key.empty()) return std::nullopt;
  credential.expires = *expires;
  return credential;
}

// Keys, tokens and times have no character that XML escapes.
std::string Element(const std::string& xml, const std::string& name) {
  const size_t tag = xml.find("<" + name + ">");
  if (tag == std::string::npos) return "";
  const size_t start = tag + name.size() + 2;
  return xml.substr(start, xml.find('<', start) - start);
}

std::string FirstSet(std::initializer_list<const char*> variables, std::string otherwise) {
  for (const char* name : variables) {
    if (std::string value = EnvironmentVariable(name); !value.empty()) return value;
  }
  return otherwise;
}

Identity::Fetch FromWebIdentity(EventLoop& loop, const std::string& region, const std::string& token_file) {
  const std::string url =
      FirstSet({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"},
               std::format("https://sts.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : ""));
  const std::string form =
      std::format("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={}&RoleSessionName={}",
                  PercentEncode(EnvironmentVariable("AWS_ROLE_ARN")),
                  PercentEncode(FirstSet({"AWS_ROLE_SESSION_NAME"}, "spillway")));
  const auto request = [form, token_file]() -> Result<Request> {
    const Result<std::string> token = ReadToken(token_file);
    if (!token.ok()) return token.error();
    return Request{.headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                   .body = form + "&WebIdentityToken=" + PercentEncode(*token)};
  };
  return FetchOverHttp(loop, "AWS STS", url, request, [](const std::string& xml) {
    return Temporary({.token = Element(xml, "SessionToken"),
                      .key_id = Element(xml, "AccessKeyId"),
                      .secret_key = Element(xml, "SecretAccessKey")},
                     Element(xml, "Expiration"));
  });
}

Identity::Fetch FromPodIdentity(EventLoop& loop, const std::string& url) {
  const auto request =
      [file = EnvironmentVariable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")]() -> Result<Request> {
    if (file.empty()) return Request{.method = "GET"};
    const Result<std::string> token = ReadToken(file);
    if (!token.ok()) return token.error();
    return Request{.method = "GET", .headers = {{"Authorization", *token}}};
  };
  return FetchOverHttp(loop, "the Pod Identity agent", url, request, [](const std::string& body) {
    const Json json = Json::parse(body, nullptr, false);
    return Temporary({.token = TextAt(json, "/Token"),
                      .key_id = TextAt(json, "/AccessKeyId"),
                      .secret_key = TextAt(json, "/SecretAccessKey")},
                     TextAt(json, "/Expiration"));
  });
}

Identity::Fetch Always(Result<Credential> credential) {
  return [credential = std::move(credential)](const Identity::Use& use) { use(credential); };
}

}  // namespace

Identity::Fetch AwsCredentials(EventLoop& loop, const std::string& region) {
  const Credential keys{.token = EnvironmentVariable("AWS_SESSION_TOKEN"),
                        .key_id = EnvironmentVariable("AWS_ACCESS_KEY_ID"),
                        .secret_key = EnvironmentVariable("AWS_SECRET_ACCESS_KEY")};
  if (!keys.key_id.empty()) {
    if (keys.secret_key.empty())
      return Always(Fail("AWS_ACCESS_KEY_ID is set without AWS_SECRET_ACCESS_KEY"));
    return Always(keys);
  }
  if (const std::string file = EnvironmentVariable("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty())
    return FromWebIdentity(loop, region, file);
  if (const std::string url = EnvironmentVariable("AWS_CONTAINER_CREDENTIALS_FULL_URI"); !url.empty())
    return FromPodIdentity(loop, url);
  return Always(
      Fail("there are no AWS credentials; give the service account a role by Pod Identity or IRSA, set "
           "AWS_ACCESS_KEY_ID, or set auth.anonymous for a public function"));
}

}  // namespace spillway::net
