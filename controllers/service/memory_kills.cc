#include "controllers/service/memory_kills.h"

#include <algorithm>

#include "lib/api/fields.h"

namespace spillway {
namespace {

std::string VersionOf(const Variant& variant) {
  return Fingerprint({variant.name, variant.revision, variant.template_hash});
}

// `shape` is a Shape or a Group.
std::string KeyOf(const Variant& variant, const std::string& pool, const auto& shape) {
  return VersionOf(variant) +
         Fingerprint({pool, ToJson(shape.resources), shape.concurrency, shape.parameters});
}

std::string Explain(const Group& group) {
  if (group.engine) {
    return std::format("A replica of {} on {} was killed for memory. Raise the memory in its template.",
                       group.variant, group.pool);
  }
  const bool can_step = !group.batches.empty() && group.batches.front().size < group.batch_size;
  return std::format("A replica of {} on {} was killed for memory with batches of up to {}. {}",
                     group.variant, group.pool, group.batch_size,
                     can_step
                         ? "The plan now stays below that size; to go back, raise the memory in its template."
                         : "There is no smaller size to use; raise the memory in its template.");
}

}  // namespace

MemoryKills::MemoryKills(const Json& status) {
  for (const Json& kill : At(status, "/outOfMemory")) kills_.push_back(kill);
}

void MemoryKills::StepBelow(const InferenceService& service, std::vector<ModelProfile>& profiles) const {
  for (const Json& kill : kills_) {
    for (ModelProfile& profile : profiles) {
      const Variant* variant = service.FindVariant(profile.variant);
      for (Shape& shape : profile.shapes) {
        if (variant == nullptr || KeyOf(*variant, profile.pool, shape) != TextAt(kill, "/shape")) continue;
        while (shape.batches.size() > 1 && shape.batches.back().size >= NumberAt(kill, "/batchSize"))
          shape.batches.pop_back();
      }
    }
  }
}

std::vector<std::string> MemoryKills::Note(const InferenceService& service, const Plan& plan,
                                           const Pods& pods) {
  std::erase_if(kills_, [&](const Json& kill) {
    return std::ranges::none_of(service.variants, [&](const Variant& variant) {
      return TextAt(kill, "/shape").starts_with(VersionOf(variant));
    });
  });
  std::vector<std::string> news;
  for (const auto& pod : pods) {
    const Group* group = pod->killed_for_memory.empty() ? nullptr : plan.FindGroup(pod->group);
    const Variant* variant =
        group == nullptr || group->retiring ? nullptr : service.FindVariant(group->variant);
    if (variant == nullptr) continue;
    const std::string server =
        TextAt(variant->pod_template, std::format("/spec/containers/{}/name", variant->container));
    if (std::ranges::count(pod->killed_for_memory, server) == 0) continue;

    const std::string key = KeyOf(*variant, group->pool, *group);
    const auto known =
        std::ranges::find(kills_, key, [](const Json& kill) { return TextAt(kill, "/shape"); });
    if (known != kills_.end() && NumberAt(*known, "/batchSize") <= group->batch_size) continue;
    news.push_back(Explain(*group));
    (known == kills_.end() ? kills_.emplace_back() : *known) = {
        {"shape", key}, {"batchSize", group->batch_size}, {"message", news.back()}};
  }
  return news;
}

}  // namespace spillway
