#include "lib/api/json_edits.h"

#include <algorithm>

namespace spillway {
namespace {

Json IdentityOf(const Json& item) {
  for (const char* key : {"mountPath", "containerPort", "name"}) {
    if (item.contains(key)) return item[key];
  }
  return nullptr;
}

}  // namespace

void Overlay(Json& base, const Json& top) {
  if (base.is_object() && top.is_object()) {
    for (const auto& [key, value] : top.items()) Overlay(base[key], value);
  } else if (base.is_array() && top.is_array() && !base.empty() && !IdentityOf(base.front()).is_null()) {
    for (const Json& item : top) {
      const auto same = std::ranges::find(base, IdentityOf(item), IdentityOf);
      Overlay(same == base.end() ? base.emplace_back() : *same, item);
    }
  } else {
    base = top;
  }
}

Json WithoutNulls(Json value) {
  if (value.is_object()) {
    std::erase_if(value.get_ref<Json::object_t&>(), [](const auto& field) { return field.second.is_null(); });
  }
  if (value.is_structured()) {
    for (Json& item : value) item = WithoutNulls(std::move(item));
  }
  return value;
}

}  // namespace spillway
