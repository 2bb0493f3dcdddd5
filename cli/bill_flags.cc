#include "cli/bill_flags.h"

#include "cli/flags.h"
#include "controllers/objects.h"

namespace spillway {

void BillFlags::AddTo(CLI::App& command) {
  AddParsed(command, "--since", since, ParseMoment, "A date, or how long ago, such as 12h; default: 7d")
      ->type_name("WHEN");
  InGroup(
      "The HPA to compare with",
      {command.add_option("--hpa-target", hpa.target, "The part of a replica's capacity that it aims for")
           ->check(Between(0.01, 1))
           ->capture_default_str(),
       command.add_option("--hpa-min-replicas", hpa.min_replicas, "Its fewest replicas")
           ->check(Between(1, 10'000))
           ->capture_default_str()});
}

Result<TimePoint> ParseMoment(const std::string& text) {
  if (const std::optional<TimePoint> time = ParseTime(text.size() == 10 ? text + "T00:00:00Z" : text))
    return *time;
  const bool is_in_days = text.ends_with('d');
  const Result<Seconds> ago = ParseDuration(is_in_days ? text.substr(0, text.size() - 1) + "h" : text);
  if (!ago.ok() || *ago > 100'000h)
    return Fail("{} is neither a date such as 2027-03-01 nor a time ago such as 7d or 12h", Quoted(text));
  return std::max<TimePoint>(TimePoint(), std::chrono::system_clock::now() - (*ago * (is_in_days ? 24 : 1)));
}

Result<Manifests> FetchPoolsAndProfiles(kube::Client& client, const std::string& ns) {
  Manifests manifests;
  const Result<Json> pools = client.List(kube::kCapacityPools.Collection());
  const Result<Json> profiles = pools.ok() ? client.List(kube::kModelProfiles.Collection(ns)) : pools.error();
  if (!profiles.ok()) return profiles.error();
  for (const Json& object : *pools) {
    if (const std::optional<PoolObject> pool = TrimPool(object); pool && pool->spec.ok())
      manifests.pools[pool->subject.name] = pool->Real();
  }
  for (const Json& object : *profiles) {
    if (Result<ModelProfile> profile = ParseModelProfile(object); profile.ok())
      manifests.profiles.push_back(*std::move(profile));
  }
  return manifests;
}

}  // namespace spillway
