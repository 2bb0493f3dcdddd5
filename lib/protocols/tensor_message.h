#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <vector>

#include "lib/protocols/elements.h"
#include "lib/protocols/protocol.h"

// Reads and writes the Open Inference Protocol's requests and replies, which have the same form, over REST.
// grpc/tensors.h does so over gRPC.

namespace spillway::protocols {

// One input or output tensor. Each text member is JSON as it was written. In a list of fields, a comma comes
// before each field.
struct Tensor {
  std::string_view name;
  std::string_view datatype;
  std::string fields;        // The fields that Spillway does not interpret.
  std::string parameters;    // The fields of `parameters`, except binary_data_size.
  std::string proto_fields;  // If it came by gRPC, its parameters and unknown fields as they came.

  std::optional<size_t> rows;  // The first dimension; a scalar has none.
  std::string row_shape;       // The other dimensions, each after a comma.
  size_t row_elements = 1;

  Elements elements;

  size_t longest_element = 0;
  bool regular = false;  // Whether it is complete, and has as many elements as its shape says.
};

// A request or a reply: its tensors and its other fields.
struct TensorMessage {
  std::string_view id;
  std::string fields;  // All but the id, the model's name and the tensors.
  std::vector<Tensor> tensors;
  std::string_view parameters;  // The whole `parameters` object, however large.
  // Whether there are tensors, all are regular, and no field was left out for its size.
  bool regular = false;

  // Set if it came by gRPC. The members above are then what it would have been over REST.
  struct Grpc {
    std::string_view body;
    std::string_view model;
    std::string_view version;
    std::string fields;   // All but the id, the model's name and the tensors, as they came.
    std::string unknown;  // Those of them, and of the tensors' fields, that JSON has no place for.
    bool is_typed = false;
    std::forward_list<std::string> storage;  // What the views point into, where it is not the body.
  };
  std::optional<Grpc> grpc;
};

// Parses `body`, which may be gRPC's too, and whose tensors are under the key `list`: "inputs" or "outputs".
// The result points into `body`.
Result<TensorMessage> ReadTensorMessage(BodyView body, std::string_view list);

// The limits on a message's tensors, and on each text that describes one. No real model comes near either.
// Together they bound the memory that reading takes.
inline constexpr size_t kMaxTensors = 4096;
inline constexpr size_t kMaxDescriptionBytes = 2048;

// Adds the next dimension to a tensor's shape. Returns false if `size` is none, or there are too many.
bool AddDimension(Tensor& tensor, std::optional<uint32_t> size);
// Gives a tensor that has its shape its elements, and finds whether it is regular.
void SetElements(Tensor& tensor, const Elements& elements);

// Builds the body of a request or a reply, one tensor at a time.
class TensorWriter {
 public:
  virtual ~TensorWriter() = default;

  // Adds a tensor like `tensor`, but of `rows` rows that are `parts` end to end. `binary` chooses its form
  // over REST. A failure adds nothing.
  virtual Result<> Add(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
                       bool binary) = 0;
  virtual Body Finish() && = 0;
};

class RestWriter final : public TensorWriter {
 public:
  // `fields` go before the list.
  RestWriter(std::string_view list, std::initializer_list<std::string_view> fields, size_t expected_bytes);

  Result<> Add(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
               bool binary) override;
  Body Finish() && override;

 private:
  Result<> Write(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
                 bool binary);

  std::string json_;
  std::vector<std::string_view> binary_;      // Copied only once the JSON is complete.
  std::forward_list<std::string> converted_;  // What those that were not binary point into.
  bool has_binary_ = false;
};

}  // namespace spillway::protocols
