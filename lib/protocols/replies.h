#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/api/json.h"

// How to tell whether merging has changed a reply.

namespace spillway::protocols {

// Numbers this close always count as equal. A batch adds in another order than a single row does, and this
// covers what that does to 32-bit floats. MergedAnswers judges larger differences.
inline constexpr double kNegligible = 1e-3;

// Whether `a` and `b` are at most `tolerance` apart, or that share of the larger if it is above 1.
bool IsWithin(double a, double b, double tolerance);

// The first place where `a` and `b` differ, in words. Texts and whole numbers must be equal, and other
// numbers within `tolerance`.
std::optional<std::string> FirstDifference(const Json& a, const Json& b, double tolerance);

// Appends to `extras` those of a reply's `fields` that could depend on the request's inputs. In `fields`, a
// comma comes before each field.
void AppendExtras(std::string& extras, std::string_view fields);

}  // namespace spillway::protocols
