#pragma once

#include <vector>

#include "controllers/objects.h"
#include "lib/kube/conditions.h"
#include "lib/kube/events.h"

namespace spillway {

// Writes one object's status, and remembers what it last wrote, which the cache may not show yet.
class StatusWriter {
 public:
  StatusWriter(kube::Client& client, kube::Events& events, const kube::Resource& kind, const Stored& object,
               Json status);

  // A status condition. `warn` says whether changing to it emits a Warning event.
  struct Finding {
    kube::Condition condition;
    bool warn = false;
  };

  // Sets `fields` and the conditions in `findings`, and writes the status if that changes it. Also writes it
  // if the cached `object` shows that someone else has overwritten it.
  Result<> Write(const Stored& object, Json fields, const std::vector<Finding>& findings, TimePoint now);
  // The status as last written, without its `plan` and `explanation` fields.
  [[nodiscard]] const Json& written() const { return written_; }

 private:
  kube::Client& client_;
  kube::Events& events_;
  std::string path_;
  Json written_;
  // The large status fields, as text. As Json, they would take a quarter of the operator's memory.
  Labels texts_;
  std::string stored_hash_;       // A hash of the status as the API server stored it.
  std::string outdated_version_;  // The object's version in the cache at the time of the last write.
};

// Holds makes the condition `type` true. Fails makes it false, with a Warning event.
StatusWriter::Finding Holds(std::string type, std::string reason);
StatusWriter::Finding Fails(std::string type, std::string reason, std::string message);
// Makes the condition `type` false without a Warning, for a cause that will pass by itself.
StatusWriter::Finding Awaits(std::string type, std::string reason, std::string message);

}  // namespace spillway
