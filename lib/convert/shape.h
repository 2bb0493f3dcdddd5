#pragma once

#include <array>
#include <string_view>

#include "lib/api/json.h"
#include "lib/api/result.h"

namespace spillway::convert {

// Where a KServe predictor may describe its model.
inline constexpr auto kModelKeys =
    std::to_array<std::string_view>({"model", "sklearn", "xgboost", "tensorflow", "pytorch", "triton", "onnx",
                                     "huggingface", "pmml", "lightgbm", "paddle"});

// Whether the fields that a conversion reads or adds to are of the right type: list, mapping, text or number.
// A file has passed no API server, so it may hold anything. The error names the field.
Result<> CheckShape(const Json& object);

}  // namespace spillway::convert
