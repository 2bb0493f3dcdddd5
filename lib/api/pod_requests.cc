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

Result<Resources> PodRequests(const Json& spec) {
  Result<Resources> total = ParseResources(At(spec, "/overhead"));
  if (!total.ok()) return total;
  for (const std::string_view list : {"/containers", "/initContainers"}) {
    for (const Json& container : At(spec, list)) {
      if (list == "/initContainers" && TextAt(container, "/restartPolicy") != "Always") continue;
      const Result<Resources> requests = ContainerRequests(container);
      if (!requests.ok()) return requests;
      Add(*total, *requests);
    }
  }
  return total;
}

}  // namespace spillway
