#pragma once

// Helpers for pod templates, shared by the conversions of Deployments and of KServe's InferenceServices.

#include <array>
#include <string_view>
#include <vector>

#include "lib/api/selector.h"
#include "lib/convert/original.h"

namespace spillway::convert {

// The item of `list` that has this name, or null.
const Json& Named(const Json& list, std::string_view name);

// The container of `pod` that has this name, or the first if the name is empty. It must be there.
Json& ServerIn(Json& pod, std::string_view name);

// Whether a port's name or appProtocol says that it speaks gRPC.
bool IsGrpc(const Json& port);

inline constexpr std::array kProbes{"livenessProbe", "readinessProbe", "startupProbe"};
// The ways in which a probe may ask, of which it has exactly one.
inline constexpr std::array kHandlers{"exec", "grpc", "httpGet", "tcpSocket"};
bool HasHandler(const Json& probe);

Labels LabelsOf(const Json& pod);
// Reads a `selector` of either form: a Service's plain labels, or matchLabels and matchExpressions.
Result<Selector> SelectorOf(const Json& selector);

// Changes `pod` so that none of `selectors` picks up the replicas of the InferenceService `service`. `all`
// says that no other selectors exist; if it is false, `pod` also loses every label that a Service is likely
// to select by.
Result<> SetApart(Json& pod, const std::string& service, const std::vector<Selector>& selectors, bool all,
                  Original& original);

}  // namespace spillway::convert
