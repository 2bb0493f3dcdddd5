#include "controllers/service/child_keeper.h"

#include <utility>

namespace spillway {
namespace {

std::string NameOf(const Child& child) { return TextAt(child.object, "/metadata/name"); }

}  // namespace

void ChildKeeper::Stamp(Child& child, const Ledger& ledger) {
  const auto account = ledger.find({kube::kServiceAccounts.plural, child.account});
  if (account == ledger.end()) return;
  child.object["spec"]["template"]["metadata"]["annotations"]["spillway.dev/account-uid"] =
      account->second.uid;
}

std::string ChildKeeper::SealOf(const Ledger& ledger) {
  std::string all;
  for (const auto& [name, applied] : ledger) all += applied.sent + applied.stored;
  return Fingerprint(all);
}

// Rebuilds the previous keeper's ledger, if the seal shows that neither the stored children nor the wanted
// ones have changed since.
ChildKeeper::Ledger ChildKeeper::Inherit(std::vector<Child> children) const {
  Ledger ledger;
  for (Child& child : children) {
    const auto cached = cluster_.ChildCache(child.kind).Find(kube::Key(service_.ns, NameOf(child)));
    if (!cached) return {};
    Stamp(child, ledger);
    ledger[{child.kind.plural, cached->name}] = {.kind = child.kind,
                                                 .sent = Fingerprint(child.object),
                                                 .stored = cached->fingerprint,
                                                 .uid = cached->uid};
  }
  return SealOf(ledger) == seal_ ? ledger : Ledger();
}

Result<> ChildKeeper::Apply(std::vector<Child> children) {
  Result<> outcome;
  all_applied_ = false;  // Stays false if a malformed template causes an exception below.
  Ledger before = wanted_.empty() ? Inherit(children) : std::exchange(wanted_, {});
  for (Child& child : children) {
    Stamp(child, wanted_);
    const Name name(child.kind.plural, NameOf(child));
    Result<> applied = Apply(child, wanted_[name] = before[name]);
    if (outcome.ok()) outcome = std::move(applied);
  }
  all_applied_ = outcome.ok();
  seal_ = SealOf(wanted_);
  return outcome;
}

Result<> ChildKeeper::Apply(const Child& child, Applied& last) {
  const std::string name = NameOf(child);
  const std::string path = child.kind.Path(service_.ns, name);
  const std::string sent = Fingerprint(child.object);
  const auto cached = cluster_.ChildCache(child.kind).Find(kube::Key(service_.ns, name));
  if (cached && cached->owner == service_.uid) {
    if (last.sent == sent && last.stored == cached->fingerprint) return {};
  } else if (const Result<Json> existing = client_.Get(path); existing.ok()) {
    if (TrimChild(*existing).owner != service_.uid) {
      return Error{.message = std::format(
                       "{} {} already exists and is not this service's; delete it, or use another name.",
                       TextAt(child.object, "/kind"), name),
                   .code = kube::kConflict};
    }
  } else if (existing.error().code != kube::kNotFound) {
    return existing.error();
  }

  const Result<Json> stored = client_.Apply(path, child.object);
  if (!stored.ok()) return stored.error();
  const ChildObject made = TrimChild(*stored);
  last = {.kind = child.kind, .sent = sent, .stored = made.fingerprint, .uid = made.uid};
  return {};
}

bool ChildKeeper::intact() const {
  return all_applied_ && std::ranges::all_of(wanted_, [&](const auto& entry) {
           const auto& [name, last] = entry;
           const auto cached = cluster_.ChildCache(last.kind).Find(kube::Key(service_.ns, name.second));
           return cached && cached->owner == service_.uid && cached->fingerprint == last.stored;
         });
}

Result<> ChildKeeper::Prune(const std::vector<Group>& groups) {
  for (const kube::Resource& kind : kChildKinds) {
    for (const auto& child : cluster_.ChildCache(kind).Indexed(kube::Key(service_.ns, service_.name))) {
      if (child->owner != service_.uid || wanted_.contains({kind.plural, child->name}) ||
          std::ranges::count(groups, child->group, &Group::name) > 0)
        continue;
      if (!all_applied_ && child->group.empty()) continue;
      if (Result<> deleted = kube::UnlessGone(client_.Delete(kind.Path(child->ns, child->name)));
          !deleted.ok())
        return deleted;
    }
  }
  return {};
}

}  // namespace spillway
