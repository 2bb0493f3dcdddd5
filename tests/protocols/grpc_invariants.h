#pragma once

#include <array>

#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/tensor_message.h"
#include "lib/text/grpc_framing.h"

namespace spillway::protocols {

// What must hold of gRPC's messages for any bytes at all.
class GrpcInvariants {
 public:
  // `input` is two requests and a reply, without their prefixes, with "\n\n\n" between them.
  static std::string_view Check(std::string_view input) {
    std::array<std::string, 3> bodies;
    for (std::string& body : bodies) {
      const std::string_view message = input.substr(0, input.find("\n\n\n"));
      body = Framed(message);
      input.remove_prefix(std::min(input.size(), message.size() + 3));
    }
    if (!RenamesInAnyPieces(bodies[0] + bodies[2])) return "a stream is renamed the same however it is cut";
    const BodyView reply{.bytes = bodies[2], .is_grpc = true};
    for (const char* path : {"/v2", "/v2/models/m"}) {
      std::ignore =
          (*OpenInference().Read({.method = "GET", .target = path}, "m"))->TranslateReply(reply, kGrpc);
    }

    const std::unique_ptr<Query> a = Read({.bytes = bodies[0], .is_grpc = true});
    const std::unique_ptr<Query> b = Read({.bytes = bodies[1], .is_grpc = true});
    if (!a) return "";
    std::ignore = a->TranslateReply(reply, kGrpc);
    if (!SurvivesTranslation(*a, {.bytes = bodies[0], .is_grpc = true}))
      return "a request is the same over REST";
    if (!b || a->merging != Merging::kPossible || a->merge_key != b->merge_key) return "";
    const std::array<const Query*, 2> both{a.get(), b.get()};
    std::ignore = a->Split(both, reply, kGrpc);
    const Result<Body> merged = a->Merge(both, kGrpc);
    if (!merged.ok()) return "like requests merge";
    const std::unique_ptr<Query> whole = Read(merged->View());
    if (!whole || whole->rows != a->rows + b->rows) return "a merged request has the rows of both";
    std::vector<std::string> tensors = TensorsIn({.bytes = bodies[0], .is_grpc = true});
    const std::vector<std::string> more = TensorsIn({.bytes = bodies[1], .is_grpc = true});
    for (size_t i = 0; i < tensors.size(); ++i) tensors[i] += more.at(i);
    return tensors == TensorsIn(merged->View()) ? "" : "a merged request has the bytes of both";
  }

  // Whether a mergeable request, if it has a form on the other side, has the same rows and bytes there.
  static bool SurvivesTranslation(const Query& query, const Body& body) {
    const Result<std::optional<Body>> other = query.TranslateRequest(body.is_grpc ? kRest : kGrpc);
    if (!other.ok() || query.merging != Merging::kPossible) return true;
    const std::unique_ptr<Query> read = Read((*other)->View());
    return read && read->rows == query.rows && TensorsIn((*other)->View()) == TensorsIn(body.View());
  }

 private:
  static constexpr Translation kRest{.client_model = "m", .server_model = "m"};
  static constexpr Translation kGrpc{.client_model = "m", .server_model = "m", .over_grpc = true};

  static std::unique_ptr<Query> Read(BodyView body) {
    auto query = OpenInference().Read(
        {.target = body.is_grpc ? kModelInfer : "/v2/models/m/infer", .body = body}, "m");
    return query.ok() ? *std::move(query) : nullptr;
  }

  static std::vector<std::string> TensorsIn(BodyView body) {
    std::vector<std::string> tensors;
    const Result<TensorMessage> message = ReadTensorMessage(body, "inputs");
    for (const Tensor& tensor : message->tensors)
      std::ignore = tensor.elements.AppendBinary(tensors.emplace_back());
    return tensors;
  }

  static bool RenamesInAnyPieces(std::string_view stream) {
    GrpcRenamer rename("m", "a longer name");
    std::string renamed;
    for (size_t at = 0; at < stream.size(); at += 3) renamed += rename(stream.substr(at, 3));
    return renamed == GrpcRenamer("m", "a longer name")(stream);
  }
};

}  // namespace spillway::protocols
