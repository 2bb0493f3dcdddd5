#pragma once

#include <string>
#include <vector>

#include "lib/api/capacity_pool.h"
#include "lib/kube/client.h"

namespace spillway {

// The object whose replica count sizes a node pool, as it stood when it was read.
class ScaleTarget {
 public:
  // How reliably the target removes the marked machine, and no other, when its count falls.
  enum class Aim : uint8_t {
    kNone,  // Any machine could go, so the target must not shrink.
    // The provider chooses, so the target must not shrink while its nodes have other workloads' pods.
    kLikely,
    kSure,
  };

  // One of the target's machines. `marked` means that it is to go first when the count falls.
  struct Machine {
    std::string name;
    std::string node;  // Empty until the machine has a node.
    bool marked = false;
    bool marked_by_us = false;
    bool deleting = false;
  };

  static Result<ScaleTarget> Read(kube::Client& client, const ScaleTargetRef& ref);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] Aim aim() const { return aim_; }
  // Whether the target is of a kind whose machines can be listed.
  [[nodiscard]] bool has_machines() const { return has_machines_; }
  [[nodiscard]] const std::vector<Machine>& machines() const { return machines_; }

  // Makes the machine the first to go when the count falls.
  Result<> Mark(const std::string& machine);
  // Sets the target's replica count. Fails if anything has changed the target since it was read.
  Result<> Resize(int count);

 private:
  explicit ScaleTarget(kube::Client& client) : client_(&client) {}
  Result<> ReadMachines(const ScaleTargetRef& ref);
  Result<> ReadKarpenterNodes(const ScaleTargetRef& ref);

  kube::Client* client_;
  std::string scale_path_;
  std::string version_;
  int count_ = 0;
  Aim aim_ = Aim::kNone;
  bool has_machines_ = false;
  std::string machines_path_;  // Empty if they cannot be marked.
  std::vector<Machine> machines_;
};

}  // namespace spillway
