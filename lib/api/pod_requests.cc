#include "lib/api/pod_requests.h"

#include "lib/api/fields.h"

namespace spillway {

Result<Resources> ContainerRequests(const Json& container) {
  Resources requests;
  for (const char* pointer : {"/resources/requests", "/resources/limits"}) {
    Result<Resources> amounts = ParseResources(At(container, pointer));
    if (!amounts.ok()) return amounts.error();
    requests.merge(*amounts);
  }
  return requests;
}

Resources PodParts::Total() const {
  Resources total = running;
  RaiseTo(total, starting);
  for (const auto& [name, amount] : stated) total[name] = amount;
  Add(total, overhead);
  return total;
}

Result<PodParts> PartsOfPod(const Json& spec) {
  const Result<Resources> overhead = ParseResources(At(spec, "/overhead"));
  if (!overhead.ok()) return overhead.error();
  const Result<Resources> stated = ContainerRequests(spec);
  if (!stated.ok()) return stated.error();
  PodParts parts{.stated = *stated, .overhead = *overhead};
  for (const std::string_view list : {"/initContainers", "/containers"}) {
    for (const Json& container : At(spec, list)) {
      Result<Resources> requests = ContainerRequests(container);
      if (!requests.ok()) return requests.error();
      if (list == "/containers" || TextAt(container, "/restartPolicy") == "Always") {
        Add(parts.running, *requests);
      } else {
        Add(*requests, parts.running);
        RaiseTo(parts.starting, *requests);
      }
    }
  }
  // A pod's limit stands for its request only where no container makes one.
  std::erase_if(parts.stated, [&](const auto& entry) {
    return !At(spec, "/resources/requests").contains(entry.first) &&
           (parts.running.contains(entry.first) || parts.starting.contains(entry.first));
  });
  return parts;
}

Result<Resources> PodRequests(const Json& spec) {
  const Result<PodParts> parts = PartsOfPod(spec);
  return parts.ok() ? Result(parts->Total()) : parts.error();
}

}  // namespace spillway
