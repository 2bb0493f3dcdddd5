#pragma once

// Kubernetes objects in files, read as `kubectl apply -f` reads them.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/result.h"

namespace spillway {

// Called with each object, which always has an apiVersion and a kind. Returning an error ends the reading.
using ObjectVisitor = std::function<Result<>(const Json&)>;

// Visits the objects in `text`, including those inside a List. An error names `file_name` and the object.
Result<> VisitObjects(std::string_view text, std::string_view file_name, const ObjectVisitor& visit);

// Visits the objects in the files at `paths`, in order. A folder stands for its .yaml, .yml and .json files,
// and "-" for the standard input.
Result<> VisitFiles(const std::vector<std::string>& paths, const ObjectVisitor& visit);

}  // namespace spillway
