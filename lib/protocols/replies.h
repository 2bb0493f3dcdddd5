#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/api/json.h"

// How to tell whether merging has changed a reply.

namespace spillway::protocols {

// A batch adds numbers in a different order than a single row does, so results differ by rounding. This
// tolerance covers that for 32-bit and most 16-bit floats.
inline constexpr double kBatchingTolerance = 1e-3;

// The first place where `a` and `b` differ, in words. Texts and whole numbers must be equal. Other numbers
// may be `tolerance` apart, or that share of the larger if it is above 1.
std::optional<std::string> FirstDifference(const Json& a, const Json& b, double tolerance);

// Appends to `extras` those of a reply's `fields` that could depend on the request's inputs. In `fields`, a
// comma comes before each field.
void AppendExtras(std::string& extras, std::string_view fields);

}  // namespace spillway::protocols
