#pragma once

#include "controllers/pool/pool_survey.h"
#include "controllers/status_writer.h"

namespace spillway {

// A finalizer keeps a deleted pool's object until its replicas and nodes have gone, because nothing else
// would remove them.

// What a pool's deletion would have to wait for.
enum class Holdings : uint8_t {
  kNone,
  kOwn,        // Replicas, cordons, or nodes that Spillway can remove.
  kBusyNodes,  // Only nodes that Spillway cannot remove, such as those with other workloads' pods.
};

// What the surveyed pool still holds. `target` may be null.
Holdings HoldingsOf(const PoolSurvey& survey, const PoolStep& step, const ScaleTarget* target);

// Adds or removes Spillway's finalizer, if that is needed.
Result<> SetFinalizer(kube::Client& client, const PoolObject& pool, bool wanted);

// The Ready condition of a pool that is being deleted.
StatusWriter::Finding DeletionProgress(const PoolSurvey& survey);

}  // namespace spillway
