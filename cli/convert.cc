#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/api/yaml.h"
#include "lib/convert/workload.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

struct ConvertFlags {
  std::string object;
  std::vector<std::string> files;
  ClusterFlags cluster;
  Options options;
};

struct Subject {
  Json object;
  bool live = false;
};

// What makes this Deployment's pods differ from its template, or would overwrite it; null if nothing does.
const Json* ServingOwner(const Json& object) {
  for (const Json& owner : At(object, "/metadata/ownerReferences")) {
    if (At(owner, "/kind") == "InferenceService" || At(owner, "/kind") == "Revision") return &owner;
  }
  return nullptr;
}

Result<const Kind*> KindNamed(const std::string& word) {
  for (const char* name : {"deployment", "deployments", "deploy", "deployment.apps", "deployments.apps"}) {
    if (word == name) return &kDeployment;
  }
  const std::string stem = word.substr(0, word.find(".serving.kserve.io"));
  if (stem == "isvc" || stem == "inferenceservice" || stem == "inferenceservices") return &kKServeService;
  return Fail("name the object as deployment/NAME, or as isvc/NAME for KServe's");
}

Result<std::vector<Subject>> FindNamed(const ConvertFlags& flags, Sources& sources) {
  const size_t slash = flags.object.find('/');
  const std::string name = flags.object.substr(slash + 1);
  const bool well_formed = slash != std::string::npos && !name.empty();
  const Result<const Kind*> kind = KindNamed(well_formed ? Lowercase(flags.object.substr(0, slash)) : "");
  if (!kind.ok()) return kind.error();
  std::vector<Subject> subjects;
  for (const Json& object : sources.InFiles(**kind, flags.cluster.ns)) {
    if (At(object, "/metadata/name") == name) subjects.push_back({object});
  }
  if (!subjects.empty()) return subjects;
  const Result<Json> object = sources.Fetch(**kind, name);
  if (!object.ok()) return object.error();
  return std::vector<Subject>{{.object = *object, .live = true}};
}

Result<std::vector<Subject>> FindSubjects(const ConvertFlags& flags, Sources& sources) {
  if (!flags.object.empty()) return FindNamed(flags, sources);
  if (flags.files.empty()) return Fail("give deployment/NAME, isvc/NAME or -f FILE");
  std::vector<Subject> subjects;
  for (const Kind& kind : {kKServeService, kDeployment}) {
    for (const Json& object : sources.InFiles(kind, flags.cluster.ns)) subjects.push_back({object});
  }
  // If there is nothing else, converting it explains what to do.
  const auto is_owned = [](const Subject& each) { return ServingOwner(each.object) != nullptr; };
  if (!std::ranges::all_of(subjects, is_owned)) std::erase_if(subjects, is_owned);
  if (!subjects.empty()) return subjects;
  return Fail("the files have no Deployment and no KServe InferenceService{}",
              flags.cluster.ns.empty() ? "" : " in namespace " + flags.cluster.ns);
}

Result<Neighbours> NeighboursOf(const Subject& subject, Sources& sources) {
  const std::string ns = TextAt(subject.object, "/metadata/namespace");
  Neighbours neighbours{.complete = subject.live};
  for (const auto& [kind, objects] : {std::pair(kService, &neighbours.services),
                                      {kBudget, &neighbours.budgets},
                                      {kAutoscaler, &neighbours.autoscalers},
                                      {kDeployment, &neighbours.deployments}}) {
    Result<std::vector<Json>> found = subject.live ? sources.InCluster(kind, ns) : sources.InFiles(kind, ns);
    if (!found.ok()) return found.error();
    *objects = *std::move(found);
  }
  return neighbours;
}

Result<Json> ConvertOne(const Subject& subject, Sources& sources, const Options& options, Notes& notes) {
  if (const Json* owner = ServingOwner(subject.object)) {
    return Fail(
        "it belongs to {} {}; convert the KServe InferenceService that it comes from, if there is one",
        TextAt(*owner, "/kind"), TextAt(*owner, "/name"));
  }
  const std::string name = options.name.empty() ? TextAt(subject.object, "/metadata/name") : options.name;
  const Result<Neighbours> neighbours = NeighboursOf(subject, sources);
  if (!neighbours.ok()) return neighbours.error();
  Original original(subject.object, notes);
  Result<Workload> workload = kDeployment.Has(subject.object) ? ReadDeployment(original, *neighbours, options)
                                                              : ReadKServe(original, sources, options);
  if (!workload.ok()) return workload.error();
  return ToInferenceService(*std::move(workload), name, *neighbours, options, original);
}

Result<> CheckFlags(const Options& options, size_t subjects) {
  constexpr size_t kMaxSubjects = 100;
  if (subjects > kMaxSubjects)
    return Fail("there are {} objects to convert; give at most {}", subjects, kMaxSubjects);
  if (subjects > 1 && !(options.name + options.model + options.storage_uri).empty()) {
    return Fail(
        "--name, --model and --storage-uri suit one object; choose it with deployment/NAME or isvc/NAME");
  }
  if (options.objective == 0s) {
    return Fail(
        "give the latency that requests must keep to, such as --objective 300ms; the original has none");
  }
  if (options.pools.empty()) {
    return Fail(
        "give the CapacityPool that its pods run on with --pool; `spillway pools suggest` writes pools");
  }
  return {};
}

// Prints no resource unless all convert, since the output may be piped to kubectl.
Result<> Convert(const ConvertFlags& flags) {
  Sources sources(flags.cluster);
  if (const Result<> read = sources.ReadFiles(flags.files); !read.ok()) return read.error();
  const Result<std::vector<Subject>> subjects = FindSubjects(flags, sources);
  if (!subjects.ok()) return subjects.error();
  if (const Result<> checked = CheckFlags(flags.options, subjects->size()); !checked.ok())
    return checked.error();

  Notes notes;
  std::set<std::string> keys;
  std::string resources;
  for (const Subject& subject : *subjects) {
    const Result<Json> resource = ConvertOne(subject, sources, flags.options, notes);
    if (!resource.ok()) return Fail("{}: {}", TitleOf(subject.object), resource.error().message);
    if (!keys.insert(kube::KeyOf(*resource)).second)
      return Fail("two objects would become {}; convert each alone, with --name", kube::KeyOf(*resource));
    resources += "---\n" + ToYaml(*resource);
  }
  for (const Json& object : sources.files()) {
    if (!kRuntime.Has(object) && !kClusterRuntime.Has(object) && !kStorageContainer.Has(object))
      notes.AddIfUnread(object);
  }
  std::cout << resources << std::flush;
  std::cerr << notes.Text();
  return {};
}

void AddObjective(CLI::App& command, Options& options) {
  InGroup(
      "What the original does not say",
      {AddDuration(command, "--objective", options.objective, "The latency to keep; required"),
       command
           .add_option("--percentile", options.percentile, "Of the requests that must keep it; default: 99")
           ->type_name("NUMBER"),
       AddList(command, "--pool", options.pools, "NAME",
               "The CapacityPool that its pods run on; required. Repeat to allow others"),
       AddChoice(command, "--mode", options.manage, {{"Recommend", false}, {"Manage", true}},
                 "Recommend, the default, starts no replica and changes nothing of yours")});
}

void AddOverrides(CLI::App& command, Options& options) {
  InGroup(
      "When it is unclear, or should change",
      {AddText(command, "--name", options.name, "NAME", "Of the InferenceService; default: the original's"),
       AddProtocol(command, options.protocol, "What the server speaks; default: KServe's, or else Http"),
       AddText(command, "--model", options.model, "NAME", "What clients call the model"),
       AddText(command, "--container", options.container, "NAME", "The model server's"),
       command.add_option("--port", options.port, "The pod's HTTP port")
           ->type_name("N")
           ->check(Between(1, 65'535)),
       AddText(command, "--storage-uri", options.storage_uri, "URI", "Where a KServe model is"),
       AddText(command, "--downloader-image", options.downloader_image, "IMAGE",
               "Is run with the URI and a folder; default: the ClusterStorageContainer's")});
}

}  // namespace
}  // namespace spillway::convert

namespace spillway {

Run DefineConvert(CLI::App& command) {
  const auto flags = std::make_shared<convert::ConvertFlags>();
  command.description(
      "Print Spillway's equivalent of a Deployment or a KServe InferenceService. It changes nothing");
  command.footer(R"(Examples:
  spillway convert deployment/embed -n search --objective 300ms --pool c6i-large > embed.yaml
  spillway convert isvc/churn --objective 100ms --pool c6i-large --mode Manage
  helm template embed ./chart | spillway convert -f - --objective 300ms --pool c6i-large)");
  AddText(command, "object", flags->object, "deployment/NAME|isvc/NAME",
          "From the files, or else from the cluster");
  AddList(command, "-f,--filename", flags->files, "FILE",
          "The original, and its autoscaler, Service or runtime");
  convert::AddObjective(command, flags->options);
  convert::AddOverrides(command, flags->options);
  flags->cluster.AddTo(command);
  return [flags] { return convert::Convert(*flags); };
}

}  // namespace spillway
