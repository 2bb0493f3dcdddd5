#pragma once

#include "lib/protocols/tensor_message.h"

// Reads and writes ModelInferRequest and ModelInferResponse.

namespace spillway::protocols {

// The result points into `body`.
Result<TensorMessage> ReadGrpcTensors(std::string_view body, bool is_reply);

// Whether all of `message`'s tensors can be written in the typed form.
bool CanBeTyped(const TensorMessage& message);

// The fields of `message` other than its model's name, its id and its tensors, as gRPC has them.
Result<std::string> GrpcFieldsOf(const TensorMessage& message, bool is_reply);

class GrpcWriter final : public TensorWriter {
 public:
  struct Head {
    bool is_reply = false;
    bool is_typed = false;
    std::string_view model;
    std::string_view id;      // As JSON. Left out unless it is a string.
    std::string_view fields;  // From GrpcFieldsOf.
  };

  GrpcWriter(const Head& head, size_t expected_bytes);

  Result<> Add(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
               bool binary) override;
  Body Finish() && override;

 private:
  [[nodiscard]] Result<std::string> Describe(const Tensor& tensor, std::optional<size_t> rows) const;

  std::string body_;
  bool is_reply_;
  bool is_typed_;
};

}  // namespace spillway::protocols
