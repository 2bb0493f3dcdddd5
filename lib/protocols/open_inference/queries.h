#pragma once

#include "lib/protocols/tensor_message.h"

// The Open Inference requests that a server may be sent by REST or by gRPC, whichever they came by.

namespace spillway::protocols {

// Where a request came, and the version of the model that it names, if any.
struct Asked {
  std::string_view target;
  bool by_grpc = false;
  std::string version;
};

enum class Metadata : uint8_t { kOfServer, kOfModel, kReadiness };

std::unique_ptr<Query> InferenceQuery(Asked asked, TensorMessage request);
std::unique_ptr<Query> MetadataQuery(Asked asked, Metadata kind);

// The REST path of a model, or of one version of it, with `action` after it.
std::string ModelPath(std::string_view model, std::string_view version, std::string_view action);

// A REST reply with the client's name for the model under `key`. Nullopt if that needs no change.
std::optional<Body> Renamed(BodyView reply, std::string_view key, const Translation& translation);

}  // namespace spillway::protocols
