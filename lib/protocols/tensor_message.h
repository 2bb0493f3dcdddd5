#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/protocols/elements.h"
#include "lib/protocols/protocol.h"

// Reads and writes the Open Inference Protocol's requests and replies, which have the same form.

namespace spillway::protocols {

// One input or output tensor. Each text member is JSON as it was written. In a list of fields, a comma comes
// before each field.
struct Tensor {
  std::string_view name;
  std::string_view datatype;
  std::string fields;      // The fields that Spillway does not interpret.
  std::string parameters;  // The fields of `parameters`, except binary_data_size.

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
};

// Parses `body`, whose tensors are under the key `list`: "inputs" or "outputs". The result
// points into `body`.
Result<TensorMessage> ReadTensorMessage(BodyView body, std::string_view list);

// Builds the body of a request or a reply, one tensor at a time.
class TensorMessageWriter {
 public:
  // `fields` go before the list.
  TensorMessageWriter(std::string_view list, std::initializer_list<std::string_view> fields,
                      size_t expected_bytes);

  // Adds a tensor like `tensor`, but of `rows` rows that are `parts` end to end. A failure adds nothing.
  Result<> Add(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
               bool binary);
  Body Finish() &&;

 private:
  Result<> Write(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
                 bool binary);

  std::string json_;
  std::string binary_;
  bool has_binary_ = false;
};

}  // namespace spillway::protocols
