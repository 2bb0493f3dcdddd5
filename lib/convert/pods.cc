#include "lib/convert/pods.h"

#include <algorithm>

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

// Whether a Service might select pods by this label. A label in a project's own domain, such as
// sidecar.istio.io/inject, switches a feature on instead.
bool MayIdentify(std::string_view key) {
  return key.find('/') == std::string_view::npos || key.starts_with("app.kubernetes.io/");
}

// Points the affinities and spread constraints that meant "my own kind" at the replicas. Returns their count.
int Repoint(Json& part, const Labels& before, const Labels& after, const Labels& replicas) {
  if (!part.is_structured()) return 0;
  int count = 0;
  if (part.contains("labelSelector")) {
    const Result<Selector> selector = SelectorOf(part["labelSelector"]);
    if (selector.ok() && selector->Selects(before) && !selector->Selects(after)) {
      part["labelSelector"] = {{"matchLabels", replicas}};
      ++count;
    }
  }
  for (Json& child : part) count += Repoint(child, before, after, replicas);
  return count;
}

void NoteDropped(const std::vector<std::string>& keys, const Json& pod, Original& original) {
  if (keys.empty()) return;
  original.Drop("pod labels " + Join(keys, ", "),
                "the original's selectors must not pick up Spillway's replicas");
  original.Check(
      std::format("a NetworkPolicy or PodMonitor that selects by those labels misses the replicas; "
                  "they have {}",
                  kServiceLabel));
  const std::string text = Dump(pod);
  for (const std::string& key : keys) {
    if (text.find(std::format("metadata.labels['{}']", key)) != std::string::npos)
      original.Check(std::format("the pod reads its own label {}, and will find it empty", key));
  }
}

}  // namespace

const Json& Named(const Json& list, std::string_view name) {
  static const Json kNone;
  const auto found = std::ranges::find(list, name, [](const Json& item) { return TextAt(item, "/name"); });
  return found == list.end() ? kNone : *found;
}

Json& ServerIn(Json& pod, std::string_view name) {
  Json& containers = pod["spec"]["containers"];
  if (name.empty()) return containers[0];
  return *std::ranges::find(containers, name, [](const Json& each) { return TextAt(each, "/name"); });
}

bool HasHandler(const Json& probe) {
  return std::ranges::any_of(kHandlers, [&](const char* handler) { return probe.contains(handler); });
}

bool IsGrpc(const Json& port) {
  return std::ranges::any_of(
      std::array{TextAt(port, "/name"), TextAt(port, "/appProtocol")},
      [](std::string_view text) { return text.starts_with("grpc") || text.ends_with("h2c"); });
}

Labels LabelsOf(const Json& pod) {
  const Json& labels = At(pod, "/metadata/labels");
  return labels.is_object() ? labels.get<Labels>() : Labels();
}

Result<Selector> SelectorOf(const Json& selector) {
  const bool plain = std::ranges::all_of(selector, &Json::is_primitive);
  Selector read;
  const Result<> parsed =
      Fields::Parse(plain ? Json{{"matchLabels", selector}} : selector, "spec.selector",
                    Fields::Unknown::kRefuse, [&](Fields& fields) { read = ReadSelector(fields); });
  if (!parsed.ok()) return parsed.error();
  return read;
}

Result<> SetApart(Json& pod, const std::string& service, const std::vector<Selector>& selectors, bool all,
                  Original& original) {
  const auto is_selected_by = [&](const std::string& key) {
    return std::ranges::any_of(selectors, [&](const Selector& selector) {
      return std::ranges::any_of(selector.requirements, [&](const Selector::Requirement& requirement) {
        return requirement.key == key && !requirement.negated;
      });
    });
  };
  const Labels before = LabelsOf(pod);
  const Labels replicas = {{kServiceLabel, service}, {kRoleLabel, "replica"}};
  Labels after = replicas;
  std::vector<std::string> dropped;
  for (const auto& [key, value] : before) {
    if (is_selected_by(key) || (!all && MayIdentify(key))) {
      dropped.push_back(key);
      pod["metadata"]["labels"].erase(key);
    } else {
      after.emplace(key, value);
    }
  }
  for (const Selector& selector : selectors) {
    if (selector.Selects(after)) {
      return Fail("the selector \"{}\" would pick up Spillway's pods too; make it require a label",
                  selector.Query());
    }
  }
  NoteDropped(dropped, pod, original);
  if (Repoint(pod["spec"], before, after, replicas) > 0) {
    original.Check(
        "its pod affinities and spread constraints now select Spillway's replicas; any that keeps "
        "them apart costs nodes");
  }
  return {};
}

}  // namespace spillway::convert
