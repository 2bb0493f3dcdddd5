#include "gateway/api_keys.h"

#include <algorithm>

#include "gateway/caller.h"
#include "lib/net/serverless/identity.h"

namespace spillway::gateway {

void ApiKeys::Reload(const std::string& subfolder) {
  keys_.clear();
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder_ / subfolder, error), end; !error && file != end;
       file.increment(error)) {
    // The kubelet's own entries are folders, and an empty key must open nothing.
    std::error_code gone;
    if (!file->is_regular_file(gone)) continue;
    if (const Result<std::string> key = net::ReadToken(file->path()); key.ok())
      keys_.emplace(Digest(*key), Key{.name = file->path().filename(), .value = *key});
  }
}

Result<std::string> ApiKeys::Check(const net::Headers& headers) const {
  constexpr std::string_view kBearer = "Bearer ";
  if (empty()) return Error{.message = "the gateway cannot read its API keys", .code = 503};
  const std::string_view authorization = headers.Get("Authorization");
  const bool is_bearer = net::EqualsIgnoringCase(authorization.substr(0, kBearer.size()), kBearer);
  const std::string_view bearer = is_bearer ? authorization.substr(kBearer.size()) : "";
  for (const std::string_view given : {bearer, headers.Get("X-Api-Key"), headers.Get("Api-Key")}) {
    if (given.empty()) continue;
    const auto [first, last] = keys_.equal_range(Digest(given));
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return entry.second.value == given; });
    if (found != last) return found->second.name;
  }
  return Error{.message = R"(a valid API key is needed, as "Authorization: Bearer KEY" or "X-Api-Key: KEY")",
               .code = 401};
}

}  // namespace spillway::gateway
