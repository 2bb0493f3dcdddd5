// AWS Lambda, by function URL and by Invoke. The handler gets the same event either way.

#include <ranges>

#include "lib/api/fields.h"
#include "lib/net/serverless/aws.h"
#include "lib/net/serverless/provider.h"
#include "lib/text/encodings.h"

namespace spillway::net {
namespace {

TimePoint TimeOfDay() { return std::chrono::system_clock::now(); }

// Reports only the error's type, since its message may quote the request, with its body and credentials.
Error Refusal(const Response& response) {
  return PlatformFailure("Lambda", response.status, response.headers.Get("X-Amzn-ErrorType"));
}

class FunctionUrl : public Provider {
 public:
  // `region` is empty for a public function.
  FunctionUrl(Url url, std::string region) : url_(std::move(url)), region_(std::move(region)) {}

  [[nodiscard]] Identity::Fetch CredentialSource(EventLoop& loop) const override {
    return region_.empty() ? nullptr : AwsCredentials(loop, region_);
  }

  // Only Host is signed with AWS's own headers, since a mesh's proxy may change the rest.
  void Prepare(Outgoing& request, const Credential* credential) const override {
    if (credential == nullptr) return;
    request.headers.RemoveIf([](const Headers::Field& field) {
      return EqualsIgnoringCase(field.name, "Authorization") ||
             EqualsIgnoringCase(field.name.substr(0, 6), "X-Amz-");
    });
    const Headers host = {{"Host", url_.Authority()}};
    request.headers.Add(SignV4({.method = request.method,
                                .target = url_.path + request.target,
                                .headers = host.text(),
                                .body = request.body()},
                               *credential, {.region = region_, .service = "lambda", .time = TimeOfDay()}));
  }

  [[nodiscard]] Result<Response> Interpret(Response response) const override {
    if (response.status < 400 || response.status == 429 || !response.headers.Find("X-Amzn-ErrorType"))
      return response;
    return Refusal(response);
  }

 private:
  Url url_;
  std::string region_;
};

// The event of a function URL, in payload format 2.0, without its body.
Json EventFor(const Outgoing& request) {
  const size_t question = request.target.find('?');
  const std::string path = request.target.substr(0, question);
  const Json http = {{"method", request.method},
                     {"path", path},
                     {"protocol", "HTTP/1.1"},
                     {"sourceIp", "127.0.0.1"},
                     {"userAgent", request.headers.Get("User-Agent")}};
  return {{"version", "2.0"},
          {"routeKey", "$default"},
          {"rawPath", path},
          {"rawQueryString", question == std::string::npos ? "" : request.target.substr(question + 1)},
          {"headers", request.headers.Combined()},
          {"requestContext",
           {{"routeKey", "$default"},
            {"stage", "$default"},
            {"timeEpoch", 1000 * SecondOf(TimeOfDay())},
            {"http", http}}}};
}

bool IsUtf8(std::string_view text) try {
  return !Json(text).dump().empty();
} catch (const Json::type_error&) {
  return false;
}

// As behind a function URL, text stays text and the rest is encoded.
void AddBody(Json& event, const Outgoing& request) {
  const std::string_view type = request.headers.Get("Content-Type");
  const bool is_text =
      (type.starts_with("application/json") || type.starts_with("text/")) && IsUtf8(request.body());
  event["body"] = is_text ? std::string(request.body()) : EncodeBase64(request.body());
  event["isBase64Encoded"] = !is_text;
}

bool IsFraming(std::string_view name) {
  return std::ranges::any_of(std::array{"Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive"},
                             [&](std::string_view framing) { return EqualsIgnoringCase(name, framing); });
}

std::string AsText(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : Dump(value);
}

// What a function URL would make of the handler's return value.
Result<Response> Unwrap(std::string payload) {
  const Json value = Json::parse(payload, nullptr, false);
  if (At(value, "/statusCode").is_null())
    return Response{.headers = {{"Content-Type", "application/json"}}, .body = std::move(payload)};
  const double status = NumberAt(value, "/statusCode");
  if (status < 200 || status > 599)
    return PlatformFailure("Lambda", 200, "the handler's statusCode is not one");

  Response response{.status = static_cast<int>(status), .body = AsText(At(value, "/body"))};
  for (const auto& [name, text] : At(value, "/headers").items()) {
    if (!name.empty() && IsMadeOf(name, "-_.") && !IsFraming(name)) response.headers.Add(name, AsText(text));
  }
  if (!response.headers.Find("Content-Type")) response.headers.Add("Content-Type", "application/json");
  if (At(value, "/isBase64Encoded") == true) {
    std::optional<std::string> bytes = DecodeBase64(response.body);
    if (!bytes) return PlatformFailure("Lambda", 200, "the handler's body is not base64");
    response.body = *std::move(bytes);
  }
  return response;
}

class Invoke final : public FunctionUrl {
 public:
  using FunctionUrl::FunctionUrl;

  void Prepare(Outgoing& request, const Credential* credential) const override {
    Json event = EventFor(request);
    AddBody(event, request);
    request = {.method = "POST", .headers = {{"Content-Type", "application/json"}}, .own_body = Dump(event)};
    FunctionUrl::Prepare(request, credential);
  }

  [[nodiscard]] bool Streams() const override { return false; }

  [[nodiscard]] Result<Response> Interpret(Response response) const override {
    if (response.status == 429) return response;
    if (response.status != 200) return Refusal(response);
    if (!response.headers.Find("X-Amz-Function-Error")) return Unwrap(std::move(response.body));
    // The error's message might quote a request, so it is left to the function's own log.
    const std::string type = TextAt(Json::parse(response.body, nullptr, false), "/errorType");
    return PlatformFailure("Lambda", 200, "the handler failed with " + Dump(type));
  }
};

}  // namespace

std::string RegionIn(std::string_view host) {
  if (host.find(".amazonaws.com") == std::string_view::npos && !host.ends_with(".aws")) return "";
  bool is_next = false;
  for (const auto part : std::views::split(host, '.')) {
    const std::string_view label(part.begin(), part.end());
    if (is_next) return std::string(label);
    is_next = label == "lambda" || label == "lambda-url" || label == "lambda-fips";
  }
  return "";
}

NewProvider AwsLambda(const Url& url, const EndpointAuth& auth) {
  std::string region;
  if (!auth.anonymous) {
    region = auth.region.empty() ? RegionIn(url.host) : auth.region;
    if (region.empty()) region = EnvironmentVariable("AWS_REGION");
    if (region.empty()) return Fail("{} names no AWS region; set auth.region", url.host);
  }
  if (url.path.find("/2015-03-31/functions/") != std::string::npos) {
    if (!url.path.ends_with("/invocations")) return Fail("an Invoke URL must end in /invocations");
    return {std::make_unique<Invoke>(url, region)};
  }
  if (!auth.anonymous && auth.header && EqualsIgnoringCase(auth.header->name, "Authorization")) {
    return Fail(
        "the signature takes the Authorization header; give auth.header another name, or set auth.anonymous");
  }
  return {std::make_unique<FunctionUrl>(url, region)};
}

}  // namespace spillway::net
