#pragma once

#include <string>

#include "lib/net/serverless/identity.h"

namespace spillway::net {

// Fetches AWS credentials from the first source that the environment configures, in the order of AWS's own
// SDKs: access keys, IRSA's web identity, then Pod Identity's agent. The node's own role is never used.
Identity::Fetch AwsCredentials(EventLoop& loop, const std::string& region);

// The region that one of Lambda's host names has, as in ID.lambda-url.REGION.on.aws; otherwise empty.
std::string RegionIn(std::string_view host);

// The region, service and time for which a signature is valid.
struct SigningScope {
  std::string region;
  std::string service;
  TimePoint time;
};

// The headers that authenticate `request` by Signature Version 4. All of its headers are signed, and Host
// must be among them. Its target is as it goes on the wire.
Headers SignV4(const RequestView& request, const Credential& credential, const SigningScope& scope);

}  // namespace spillway::net
