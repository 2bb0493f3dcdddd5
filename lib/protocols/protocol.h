#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/result.h"
#include "lib/api/wires.h"

// What the gateway and the profiler must know of each inference protocol. Nothing here does I/O, and numbers
// are copied as the text or bytes that they came as. An Error's code is the HTTP status to answer with.

namespace spillway::protocols {

// The header that carries a body's `json_length`.
inline constexpr std::string_view kJsonLengthHeader = "Inference-Header-Content-Length";

// A request's or a reply's body, whose bytes are owned elsewhere.
struct BodyView {
  std::string_view bytes;
  std::optional<size_t> json_length;  // Set if binary tensors follow the JSON.
  bool is_grpc = false;               // Whether it is gRPC messages, each with its prefix.
};

// Like BodyView, but owns its bytes.
struct Body {
  std::string bytes;
  std::optional<size_t> json_length;
  bool is_grpc = false;

  [[nodiscard]] BodyView View() const {
    return {.bytes = bytes, .json_length = json_length, .is_grpc = is_grpc};
  }
};

// How the server that is to answer differs from what the client expects.
struct Translation {
  std::string_view client_model;
  std::string_view server_model;
  bool server_reads_binary = true;
  bool over_grpc = false;  // Whether the server is called that way.

  [[nodiscard]] bool Renames() const { return client_model != server_model; }
};

// What a request asks of the server.
enum class Purpose : uint8_t { kInference, kMetadata, kLiveness, kReadiness };

// Whether a request can share a call with others, and if not, why.
enum class Merging : uint8_t {
  kPossible,
  kNotInProtocol,  // The protocol has no way to merge this kind of request.
  kNotWholeRows,   // Its inputs are not whole rows, or not as many as it says.
  kStateful,       // It belongs to a sequence, or names shared memory.
};

// The reply to a merged call, split into one body for each member request.
struct Parts {
  std::vector<Body> bodies;  // One for each member.
  // The reply's fields outside its rows, other than names and types, which are copied into every body. They
  // might reveal something of the other members; only a comparison with unmerged replies can rule that out.
  std::string extras;
};

// A request's place in a series that the server keeps state for.
struct SequenceStep {
  std::string_view id;
  bool is_last = false;
};

// The most bytes that a request may have outside its rows and still be merged. Merging copies those
// bytes several times.
inline constexpr size_t kMaxOptionBytes = size_t{64} << 10;

class Query;
struct Prompt;
using Queries = std::span<const Query* const>;

// One request as its protocol reads it. It points into the request's target and body, which must outlive it.
// This base is a request that passes through unchanged, but for the model's name in its path.
class Query {
 public:
  virtual ~Query() = default;

  [[nodiscard]] bool IsHealthCheck() const {
    return purpose == Purpose::kLiveness || purpose == Purpose::kReadiness;
  }
  // What the request asks of a language model. Null unless LanguageModels() read it, and it is an inference.
  [[nodiscard]] virtual const Prompt* prompt() const { return nullptr; }

  // The request's target as the server wants it.
  [[nodiscard]] virtual std::string Target(const Translation& translation) const;

  // For a request that is sent unmerged: the body to send to the server, and the successful reply to give to
  // the client. Nullopt means that the original needs no change or, between REST and gRPC, that a reply has
  // no
  // form on the other side.
  [[nodiscard]] virtual Result<std::optional<Body>> TranslateRequest(const Translation& translation) const;
  [[nodiscard]] virtual std::optional<Body> TranslateReply(BodyView reply,
                                                           const Translation& translation) const;

  // Whether TranslateReply may change more than the reply's `model_field`, which rules out streaming.
  [[nodiscard]] virtual bool NeedsWholeReply() const { return false; }
  // A successful reply as JSON, without what differs between calls whatever the model says, such as its id.
  // The value is discarded if the reply has no such form.
  [[nodiscard]] virtual Json Substance(BodyView reply) const;

  // Whether a successful reply has the form that every server gives to this request.
  [[nodiscard]] virtual bool CouldBeAnswer(BodyView /*reply*/) const { return true; }

  // Builds the body of one call that serves all `members`. They must be mergeable and have this query's
  // `merge_key`, and this query must be the first of them.
  [[nodiscard]] virtual Result<Body> Merge(Queries members, const Translation& translation) const;
  // Splits the successful reply to a merged call into each member's part. Fails unless the reply has exactly
  // one row for each row that was sent.
  [[nodiscard]] virtual Result<Parts> Split(Queries members, BodyView reply,
                                            const Translation& translation) const;

  std::string_view target;
  std::string_view model_in_target;      // The part of `target` that names the model, if any does.
  std::string_view model_field;          // The JSON key under which a reply names the model, if any.
  bool names_model_in_messages = false;  // Whether its messages and its reply's need a GrpcRenamer.
  Wires wires = Wires::kRest;            // How a server may be called with it.
  bool has_binary = false;     // Whether a REST server gets binary tensors, unless it cannot read those.
  bool asks_if_ready = false;  // Whether it is a health check that only a server can answer.
  Purpose purpose = Purpose::kInference;
  bool repeatable = false;  // Whether the protocol promises that the request has no side effects.
  std::optional<SequenceStep> sequence;
  Merging merging = Merging::kNotInProtocol;
  int rows = 1;
  size_t longest_row = 0;  // In bytes, for inputs of uneven length such as texts; otherwise zero.
  std::string merge_key;   // Requests may merge only if these are equal.
};

// A client's request, before its protocol has read it.
struct Incoming {
  std::string_view method = "POST";
  std::string_view target;
  BodyView body;
  std::span<const std::string> adapters;  // The other names that the model may be asked for by.
};

// A query for a request that its protocol does not read. Only a GET or a HEAD is taken to be for metadata.
std::unique_ptr<Query> PassThrough(const Incoming& request);

size_t TotalRows(Queries members);

// The JSON object `json` with `model` as its model. Returns nothing if that needs no change.
std::optional<Body> RenameModel(std::string_view json, std::string_view model,
                                const Translation& translation);

// One inference protocol: reads its requests, and writes its errors and health replies. Stateless, and safe
// to use from any thread.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // Parses a request. Refuses one for any model but `model`, and one that is plainly malformed. A request
  // that is merely unusual is sent unmerged, for the server to judge.
  [[nodiscard]] Result<std::unique_ptr<Query>> Read(const Incoming& request, std::string_view model) const {
    return request.body.is_grpc ? ReadGrpc(request, model) : ReadRest(request, model);
  }

  // The JSON body of an error, as this protocol's clients expect it.
  [[nodiscard]] virtual std::string ErrorBody(const Error& error) const;
  // The JSON body that answers a query of liveness or readiness.
  [[nodiscard]] virtual std::string HealthBody(Purpose purpose, bool healthy, std::string_view model) const;

  // A reply to a query for metadata that needs no server to give it, if there is one.
  [[nodiscard]] virtual std::optional<std::string> OwnMetadata(const Incoming& /*request*/,
                                                               std::string_view /*model*/) const {
    return std::nullopt;
  }

  // Where to POST an inference, and where a GET succeeds once the model is loaded.
  [[nodiscard]] virtual std::string InferencePath(std::string_view model) const = 0;
  [[nodiscard]] virtual std::string ReadyPath(std::string_view model) const = 0;

 private:
  [[nodiscard]] virtual Result<std::unique_ptr<Query>> ReadRest(const Incoming& request,
                                                                std::string_view model) const = 0;
  // Any service may have a server that speaks gRPC too. By default its calls are not read.
  [[nodiscard]] virtual Result<std::unique_ptr<Query>> ReadGrpc(const Incoming& request,
                                                                std::string_view model) const;
};

const Protocol& OpenInference();
const Protocol& KServeV1();
const Protocol& OpenAi();
// OpenAI's protocol for a service that counts tokens.
const Protocol& LanguageModels();
const Protocol& PlainHttp();

// The protocol that an InferenceService's `protocol` names.
const Protocol& ProtocolNamed(std::string_view name);

}  // namespace spillway::protocols
