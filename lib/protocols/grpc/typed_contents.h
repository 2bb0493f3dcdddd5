#pragma once

#include <forward_list>

#include "lib/protocols/elements.h"

// InferTensorContents, the typed form of a tensor's elements, to and from their raw form.

namespace spillway::protocols {

// FP16 and BF16 have none.
bool HasTypedForm(const Datatype* type);

// The raw bytes of `contents`, which point into it or into a string added to `storage`. Nullopt if it holds
// anything but values of `type`.
std::optional<std::string_view> RawFromTyped(const Datatype& type, std::string_view contents,
                                             std::forward_list<std::string>& storage);

// `raw` must be whole elements of a type that has a typed form.
std::string TypedFromRaw(const Datatype& type, std::string_view raw);

}  // namespace spillway::protocols
