#include "lib/protocols/grpc/methods.h"

#include <algorithm>
#include <array>
#include <vector>

#include "lib/protocols/grpc/protobuf.h"
#include "lib/protocols/json_text.h"
#include "lib/text/grpc_framing.h"

namespace spillway::protocols {
namespace {

using enum Purpose;
using enum Sends;

constexpr std::string_view kTfServing = "/tensorflow.serving.";
constexpr std::string_view kHealthService = "/grpc.health.v1.Health/";

// A name that ends in a dot or a slash stands for all that start with it. The first match counts.
constexpr std::pair<std::string_view, GrpcMethod> kMethods[] = {
    {kModelInfer, {kOneMessage, kInference, true}},
    {kModelReady, {kOneMessage, kReadiness, true}},
    {kModelMetadata, {kOneMessage, kMetadata, true}},
    {kServerMetadata, {kOneMessage, kMetadata, true}},
    {"/inference.GRPCInferenceService/ServerLive", {kOneMessage, kLiveness, true}},
    {"/inference.GRPCInferenceService/ServerReady", {kOneMessage, kReadiness, true}},
    {"/inference.GRPCInferenceService/ModelStreamInfer", {kMessages, kInference}},
    {"/inference.GRPCInferenceService/ModelConfig", {kOneMessage, kMetadata, true}},
    {"/inference.GRPCInferenceService/ModelStatistics", {kOneMessage, kMetadata, true}},
    {"/inference.GRPCInferenceService/RepositoryIndex", {kOneMessage, kMetadata, true}},
    {"/grpc.health.v1.Health/Check", {kOneMessage, kReadiness, true}},
    {kHealthWatch, {kOneMessage, kReadiness, true}},
    {"/grpc.reflection.", {kMessages, kMetadata}},
    {"/tensorflow.serving.ModelService/GetModelStatus", {kOneMessage, kMetadata, true}},
    {"/tensorflow.serving.PredictionService/GetModelMetadata", {kOneMessage, kMetadata, true}},
    {"/tensorflow.serving.PredictionService/", {kOneMessage, kInference, true}},
};

// Where a message may name its model: by itself, in TF Serving's `model_spec` or Triton's `config`, and in
// the reply that TF Serving or a stream of Triton's wraps.
constexpr std::array<uint32_t, 2> kInFirstField{1, 1};
constexpr std::array<uint32_t, 2> kInSecondField{2, 1};
constexpr std::array<std::span<const uint32_t>, 3> kNamePaths{std::span(kInFirstField).first(1),
                                                              kInFirstField, kInSecondField};

bool NamesModels(std::string_view target) {
  return target.starts_with(kInferenceService) || target.starts_with(kTfServing);
}

void AppendWith(std::string& out, std::string_view message, std::span<const uint32_t> path,
                std::string_view name) {
  for (ProtoReader reader(message); const std::optional<ProtoField> field = reader.Next();) {
    if (!field->HasBytesAt(path.front())) {
      out += field->whole;
    } else if (path.size() == 1) {
      AppendBytesField(out, field->number, name);
    } else {
      std::string inner;
      AppendWith(inner, field->bytes, path.subspan(1), name);
      AppendBytesField(out, field->number, inner);
    }
  }
}

}  // namespace

GrpcMethod MethodAt(std::string_view target) {
  for (const auto& [start, method] : kMethods) {
    const bool is_prefix = start.ends_with('.') || start.ends_with('/');
    if (is_prefix ? target.starts_with(start) : target == start) return method;
  }
  return {};
}

std::unique_ptr<Query> PassThroughGrpc(const Incoming& request) {
  const GrpcMethod method = MethodAt(request.target);
  auto query = std::make_unique<Query>();
  query->target = request.target;
  query->purpose = method.purpose;
  query->repeatable = method.repeatable;
  query->wires = Wires::kGrpc;
  query->names_model_in_messages = NamesModels(request.target);
  return query;
}

std::string_view ModelInGrpc(std::string_view target, std::string_view body) {
  const std::optional<std::string_view> first = OnlyMessage(body.substr(0, FramedSize(body).value_or(0)));
  if (!first || StartsCompressed(body) || !NamesModels(target)) return "";
  return BytesAt(*first, kNamePaths[target.starts_with(kTfServing) ? 1 : 0]).value_or("");
}

// Open Inference answers with a boolean, and the health service with SERVING, 1, or NOT_SERVING, 2.
std::string GrpcHealthBody(std::string_view target, bool healthy) {
  const uint64_t no = target.starts_with(kHealthService) ? 2 : 0;
  std::string message;
  AppendVarintField(message, 1, healthy ? 1 : no);
  return Framed(message);
}

std::string BodyThatNames(std::string_view model, std::string_view version) {
  std::string message;
  AppendBytesField(message, kModelNameField, model);
  if (!version.empty()) AppendBytesField(message, kModelVersionField, version);
  return Framed(message);
}

bool SaysReady(std::string_view body) { return VarintAt(OnlyMessage(body).value_or(""), 1) == 1; }

// gRPC's libraries end the error with the size and the limit, in either order.
std::optional<double> PartThatFits(std::string_view error) {
  const size_t start = std::min(error.find("larger than max"), error.find("exceeds maximum size"));
  std::vector<double> sizes;
  for (size_t at = start; (at = error.find_first_of("0123456789", at)) != std::string_view::npos;) {
    const std::string_view digits = error.substr(at, error.find_first_not_of("0123456789", at) - at);
    sizes.push_back(ReadNumber<double>(digits).value_or(0));
    at += digits.size();
  }
  if (sizes.size() < 2 || sizes[0] == 0 || sizes[1] == 0) return std::nullopt;
  return std::min(sizes[0], sizes[1]) / std::max(sizes[0], sizes[1]);
}

std::string GrpcRenamer::operator()(std::string_view piece) {
  std::string_view rest = unfinished_.empty() ? piece : unfinished_.append(piece);
  std::string out;
  for (size_t size = 0; (size = FramedSize(rest).value_or(SIZE_MAX)) <= rest.size(); rest.remove_prefix(size))
    out += Renamed(rest.substr(0, size));
  if (unfinished_.empty()) {
    unfinished_ = rest;
  } else {
    unfinished_.erase(0, unfinished_.size() - rest.size());
  }
  return out;
}

std::string GrpcRenamer::Renamed(std::string_view framed) const {
  const std::string_view message = framed.substr(kGrpcPrefixBytes);
  const auto* const path =
      std::ranges::find_if(kNamePaths, [&](auto each) { return BytesAt(message, each) == from_; });
  if (path == kNamePaths.end() || StartsCompressed(framed)) return std::string(framed);
  std::string renamed(kGrpcPrefixBytes, '\0');
  renamed.reserve(framed.size() + to_.size() + kGrpcPrefixBytes);
  AppendWith(renamed, message, *path, to_);
  FillPrefix(renamed);
  return renamed;
}

std::optional<Body> RenamedGrpc(std::string_view body, std::string_view from, std::string_view to) {
  if (from == to) return std::nullopt;
  return Body{.bytes = GrpcRenamer(from, to)(body), .is_grpc = true};
}

}  // namespace spillway::protocols
