#pragma once

#include <string>
#include <vector>

#include "lib/convert/storage.h"

namespace spillway::convert {

inline const std::string kPredictor = "/spec/predictor";
inline constexpr const char* kTransformerContainer = "transformer-container";

// The pod that KServe runs for a predictor.
struct Predictor {
  Json pod;
  std::string server = kServerContainer;
  std::string runtime_type;  // See ServerType.
  Clue protocol;             // Such as "v2", or empty for the default.
  std::vector<Storage> models;
};

// Reads a predictor in any of its three forms: `model`, a framework's key such as `sklearn`, or `containers`.
Result<Predictor> ReadPredictor(Original& original, Sources& sources, const Options& options);

}  // namespace spillway::convert
