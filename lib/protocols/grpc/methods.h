#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/protocols/protocol.h"

// What Spillway knows of gRPC's methods, other than the form of an inference.

namespace spillway::protocols {

inline constexpr std::string_view kInferenceService = "/inference.GRPCInferenceService/";
inline constexpr std::string_view kModelInfer = "/inference.GRPCInferenceService/ModelInfer";
inline constexpr std::string_view kModelReady = "/inference.GRPCInferenceService/ModelReady";
inline constexpr std::string_view kModelMetadata = "/inference.GRPCInferenceService/ModelMetadata";
inline constexpr std::string_view kServerMetadata = "/inference.GRPCInferenceService/ServerMetadata";
inline constexpr std::string_view kHealthWatch = "/grpc.health.v1.Health/Watch";

// The fields by which Open Inference's requests, and most of its replies, name a model.
inline constexpr uint32_t kModelNameField = 1;
inline constexpr uint32_t kModelVersionField = 2;

// What a client sends to a method.
enum class Sends : uint8_t { kOneMessage, kMessages, kUnknown };

struct GrpcMethod {
  Sends sends = Sends::kUnknown;
  Purpose purpose = Purpose::kInference;
  bool repeatable = false;
};
GrpcMethod MethodAt(std::string_view target);

// A query for a call that is passed on unread, but for the model's name.
std::unique_ptr<Query> PassThroughGrpc(const Incoming& request);

// The model that the first message of `body` names, if `target`'s service is one whose messages do.
std::string_view ModelInGrpc(std::string_view target, std::string_view body);

// The body that answers the health check at `target`.
std::string GrpcHealthBody(std::string_view target, bool healthy);
// The body of a call to ModelReady or ModelMetadata.
std::string BodyThatNames(std::string_view model, std::string_view version = "");
// Whether the answer to a health check says yes.
bool SaysReady(std::string_view body);

// If a server's error says that a message was too large, the part of it that would have fitted.
std::optional<double> PartThatFits(std::string_view error);

// Replaces a model's name in the messages of a body, wherever that is cut into pieces. It knows where Open
// Inference, Triton and TF Serving put it. Only an unfinished message is held back.
class GrpcRenamer {
 public:
  GrpcRenamer(std::string_view from, std::string_view to) : from_(from), to_(to) {}

  // The bytes to pass on for the body's next `piece`.
  std::string operator()(std::string_view piece);
  [[nodiscard]] size_t held_bytes() const { return unfinished_.size(); }

 private:
  [[nodiscard]] std::string Renamed(std::string_view framed) const;

  std::string from_;
  std::string to_;
  std::string unfinished_;
};

// `body` with a model's name replaced. Nullopt if that needs no change.
std::optional<Body> RenamedGrpc(std::string_view body, std::string_view from, std::string_view to);

}  // namespace spillway::protocols
