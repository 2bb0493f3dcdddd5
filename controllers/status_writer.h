#pragma once

#include <vector>

#include "controllers/objects.h"
#include "lib/kube/conditions.h"
#include "lib/kube/events.h"

namespace spillway {

// One object's status as its controller last wrote it. The cache may not show that yet.
class StatusWriter {
 public:
  StatusWriter(kube::Client& client, kube::Events& events, const kube::Resource& kind, const Stored& object,
               Json status);

  // A condition, and whether its becoming so is worth a Warning.
  struct Finding {
    kube::Condition condition;
    bool warn = false;
  };

  // Sets `fields` and the conditions, and writes them unless all are so already. If the cached `object` shows
  // that someone else has written the status, it is put back.
  Result<> Write(const Stored& object, Json fields, const std::vector<Finding>& findings, TimePoint now);
  // Has no `plan` or `explanation`.
  [[nodiscard]] const Json& written() const { return written_; }

 private:
  kube::Client& client_;
  kube::Events& events_;
  std::string path_;
  Json written_;
  Labels texts_;             // The large fields. As Json, they would be a quarter of the operator's memory.
  std::string stored_hash_;  // Of what the API server made of that.
  std::string outdated_version_;  // What the cache had at the time.
};

// The condition `type`: true for `reason`, or false with a Warning.
StatusWriter::Finding Holds(std::string type, std::string reason);
StatusWriter::Finding Fails(std::string type, std::string reason, std::string message);
// False, for a reason that passes by itself.
StatusWriter::Finding Awaits(std::string type, std::string reason, std::string message);

}  // namespace spillway
