#include "lib/api/endpoint_auth.h"

#include "lib/api/fields.h"

namespace spillway {
namespace {

SecretHeader ReadHeader(Fields& fields) {
  SecretHeader header;
  fields.Read("name", header.name, kRequiredText);
  fields.Check(IsMadeOf(header.name, "-_"), "name", "must be letters, digits, hyphens and underscores");
  fields.Read("prefix", header.prefix, kText);
  fields.Expect("secretKeyRef");
  fields.Object("secretKeyRef", [&](Fields& ref) {
    ref.Require("name", header.secret, kRequiredText);
    ref.Check(IsObjectName(header.secret), "name", "must be the name of a Secret");
    ref.Require("key", header.key, kRequiredText);
    ref.Check(IsMadeOf(header.key, "-._") && !header.key.starts_with('.'), "key",
              "must be letters, digits, hyphens, underscores and inner dots");
  });
  return header;
}

}  // namespace

EndpointAuth ReadEndpointAuth(Fields& fields) {
  EndpointAuth auth;
  fields.Read("forwardCredentials", auth.forward_credentials);
  fields.Read("anonymous", auth.anonymous);
  fields.Read("region", auth.region, kReference);
  fields.Check(auth.region.empty() || IsName(auth.region, 63), "region", "must be like us-east-1");
  fields.Read("audience", auth.audience, Range{.min = 1, .max = 2048});
  fields.Object("header", [&](Fields& header) { auth.header = ReadHeader(header); });
  return auth;
}

Json ToJson(const EndpointAuth& auth) {
  Json json = {{"forwardCredentials", auth.forward_credentials}, {"anonymous", auth.anonymous}};
  if (!auth.region.empty()) json["region"] = auth.region;
  if (!auth.audience.empty()) json["audience"] = auth.audience;
  if (auth.header) {
    json["header"] = {{"name", auth.header->name},
                      {"prefix", auth.header->prefix},
                      {"secretKeyRef", {{"name", auth.header->secret}, {"key", auth.header->key}}}};
  }
  return json;
}

}  // namespace spillway
