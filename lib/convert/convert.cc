#include "lib/convert/convert.h"

#include <algorithm>
#include <map>
#include <set>

#include "lib/api/yaml.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

struct Subject {
  Json object;
  bool live = false;
};

// The KServe InferenceService or Knative Revision that owns this Deployment, or null. Such an owner makes the
// pods differ from the template, or would overwrite the template.
const Json* ServingOwner(const Json& object) {
  for (const Json& owner : At(object, "/metadata/ownerReferences")) {
    if (TextAt(owner, "/kind").ends_with("InferenceService") || At(owner, "/kind") == "Revision")
      return &owner;
  }
  return nullptr;
}

Result<const Kind*> KindNamed(const std::string& word) {
  for (const char* name : {"deployment", "deployments", "deploy", "deployment.apps", "deployments.apps"}) {
    if (word == name) return &kDeployment;
  }
  const std::string stem = word.substr(0, word.find(".serving.kserve.io"));
  if (stem == "isvc" || stem == "inferenceservice" || stem == "inferenceservices") return &kKServeService;
  if (stem == "llmisvc" || stem == "llminferenceservice" || stem == "llminferenceservices")
    return &kLlmService;
  return Fail("name the object as deployment/NAME, or as isvc/NAME or llmisvc/NAME for KServe's");
}

Result<std::vector<Subject>> FindNamed(const Request& request, Sources& sources) {
  const size_t slash = request.object.find('/');
  const std::string name = request.object.substr(slash + 1);
  const bool well_formed = slash != std::string::npos && !name.empty();
  const Result<const Kind*> kind = KindNamed(well_formed ? Lowercase(request.object.substr(0, slash)) : "");
  if (!kind.ok()) return kind.error();
  std::vector<Subject> subjects;
  for (const Json& object : sources.InFiles(**kind, request.cluster.ns)) {
    if (At(object, "/metadata/name") == name) subjects.push_back({object});
  }
  if (!subjects.empty()) return subjects;
  const Result<Json> object = sources.Fetch(**kind, name);
  if (!object.ok()) return object.error();
  return std::vector<Subject>{{.object = *object, .live = true}};
}

Result<std::vector<Subject>> FindSubjects(const Request& request, Sources& sources) {
  if (!request.object.empty()) return FindNamed(request, sources);
  if (request.files.empty()) return Fail("give deployment/NAME, isvc/NAME or -f FILE");
  std::vector<Subject> subjects;
  for (const Kind& kind : {kKServeService, kLlmService, kDeployment}) {
    for (const Json& object : sources.InFiles(kind, request.cluster.ns)) subjects.push_back({object});
  }
  // Skip owned Deployments, unless there is nothing else: converting one then gives an error that says
  // what to do.
  const auto is_owned = [](const Subject& each) { return ServingOwner(each.object) != nullptr; };
  if (!std::ranges::all_of(subjects, is_owned)) std::erase_if(subjects, is_owned);
  if (!subjects.empty()) return subjects;
  return Fail("the files have no Deployment and no KServe InferenceService{}",
              request.cluster.ns.empty() ? "" : " in namespace " + request.cluster.ns);
}

Result<Json> ConvertOne(const Subject& subject, const Neighbours& neighbours, Sources& sources,
                        const Options& options, Notes& notes) {
  if (const Json* owner = ServingOwner(subject.object)) {
    return Fail(
        "it belongs to {} {}; convert the KServe InferenceService that it comes from, if there is one",
        TextAt(*owner, "/kind"), TextAt(*owner, "/name"));
  }
  const std::string name = options.name.empty() ? TextAt(subject.object, "/metadata/name") : options.name;
  Original original(subject.object, notes);
  Result<Workload> workload = [&] {
    if (kDeployment.Has(subject.object)) return ReadDeployment(original, neighbours, options);
    return kLlmService.Has(subject.object) ? ReadLlmService(original, sources, options)
                                           : ReadKServe(original, neighbours, sources, options);
  }();
  if (!workload.ok()) return workload.error();
  return ToInferenceService(*std::move(workload), name, neighbours, options, original);
}

Result<> CheckOptions(const Options& options, size_t subjects) {
  constexpr size_t kMaxSubjects = 1000;
  if (subjects > kMaxSubjects)
    return Fail("there are {} objects to convert; give at most {}", subjects, kMaxSubjects);
  if (subjects > 1 && !(options.name + options.model + options.storage_uri).empty()) {
    return Fail(
        "--name, --model and --storage-uri suit one object; choose it with deployment/NAME or isvc/NAME");
  }
  if (options.objective.latency == 0s) {
    return Fail(
        "give the latency that requests must keep to, such as --objective 300ms, or --first-token 2s and "
        "--per-token 100ms for a language model; the original has none");
  }
  if (options.pools.empty()) {
    return Fail(
        "give the CapacityPool that its pods run on with --pool; `spillway pools suggest` writes pools");
  }
  return {};
}

}  // namespace

Result<Conversion> Convert(const Request& request) {
  Sources sources(request.cluster);
  if (const Result<> read = sources.ReadFiles(request.files); !read.ok()) return read.error();
  const Result<std::vector<Subject>> subjects = FindSubjects(request, sources);
  if (!subjects.ok()) return subjects.error();
  if (const Result<> checked = CheckOptions(request.options, subjects->size()); !checked.ok())
    return checked.error();

  Notes notes;
  std::set<std::string> keys;
  std::string resources;
  std::map<std::string, Result<Neighbours>> neighbours;  // By namespace.
  for (const Subject& subject : *subjects) {
    const std::string ns = TextAt(subject.object, "/metadata/namespace");
    if (!neighbours.contains(ns)) neighbours[ns] = Neighbours::In(ns, subject.live, sources);
    const Result<Neighbours>& beside = neighbours[ns];
    const Result<Json> resource =
        beside.ok() ? ConvertOne(subject, *beside, sources, request.options, notes) : beside.error();
    if (!resource.ok()) return Fail("{}: {}", TitleOf(subject.object), resource.error().message);
    if (!keys.insert(kube::KeyOf(*resource)).second)
      return Fail("two objects would become {}; convert each alone, with --name", kube::KeyOf(*resource));
    resources += "---\n" + ToYaml(*resource);
  }
  for (const Json& object : sources.files()) {
    if (!kRuntime.Has(object) && !kClusterRuntime.Has(object) && !kStorageContainer.Has(object))
      notes.AddIfUnread(object);
  }
  return Conversion{.resources = std::move(resources), .notes = notes.Text()};
}

}  // namespace spillway::convert
