#pragma once

#include <map>
#include <string>

#include "controllers/children.h"
#include "controllers/cluster.h"

namespace spillway {

// Keeps one service's children as they should be, and calls the API only when one is not.
class ChildKeeper {
 public:
  // `seal` is the value of an earlier keeper's seal(). While it matches the children, none is applied again.
  ChildKeeper(kube::Client& client, const Cluster& cluster, kube::Subject service, std::string seal)
      : client_(client), cluster_(cluster), service_(std::move(service)), seal_(std::move(seal)) {}

  // Applies as many of `children` as it can, and returns the first failure. An object of the same name that
  // the service does not own is left alone, and gives an error with the code kube::kConflict.
  Result<> Apply(std::vector<Child> children);
  [[nodiscard]] bool all_applied() const { return all_applied_; }
  // Whether the last Apply succeeded, and none of its objects has changed since.
  [[nodiscard]] bool intact() const;
  // A fingerprint of all the objects that were applied, both as sent and as the API server stored them.
  [[nodiscard]] const std::string& seal() const { return seal_; }
  // Deletes the children that were not in the last Apply, except the Deployments of `groups`. If that Apply
  // failed, deletes only the Deployments of other groups, so that a Service survives a failed rename.
  Result<> Prune(const std::vector<Group>& groups);

 private:
  using Name = std::pair<std::string_view, std::string>;  // The kind's plural, and the object's name.
  // Fingerprints of one child as it was last sent, and as the API server stored it.
  struct Applied {
    kube::Resource kind;
    std::string sent;
    std::string stored;
    std::string uid;
  };
  using Ledger = std::map<Name, Applied>;

  static void Stamp(Child& child, const Ledger& ledger);
  static std::string SealOf(const Ledger& ledger);
  [[nodiscard]] Ledger Inherit(std::vector<Child> children) const;
  Result<> Apply(const Child& child, Applied& last);

  kube::Client& client_;
  const Cluster& cluster_;
  kube::Subject service_;
  std::string seal_;
  Ledger wanted_;
  bool all_applied_ = true;
};

}  // namespace spillway
