#include "profiler/subject.h"

#include <algorithm>
#include <iostream>

#include "lib/api/fields.h"
#include "lib/api/plan.h"
#include "lib/text/save_file.h"
#include "lib/text/text_file.h"
#include "profiler/profile_file.h"

namespace spillway {
namespace {

constexpr size_t kMaxGridPoints = 1000;

// The position of `wanted` among `names`, or of the only one if nothing is wanted.
Result<size_t> ChooseName(const std::vector<std::string>& names, const std::string& wanted,
                          std::string_view flag) {
  if (wanted.empty() && names.size() == 1) return size_t{0};
  if (const auto found = std::ranges::find(names, wanted); found != names.end())
    return static_cast<size_t>(found - names.begin());
  if (names.empty()) return Fail("the manifests have no {} to choose", flag.substr(2));
  if (wanted.empty()) return Fail("choose one of {} with {}", Join(names, ", "), flag);
  return Fail("{} {} is not among the manifests' choices: {}", flag, wanted, Join(names, ", "));
}

template <typename T>
Result<T> ChooseFrom(const std::vector<T>& items, std::string& wanted, std::string_view flag) {
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), &T::name);
  const Result<size_t> index = ChooseName(names, wanted, flag);
  if (!index.ok()) return index.error();
  wanted = names[*index];
  return items[*index];
}

Result<Resources> ParseResourcesFlag(std::string_view text) {
  Resources resources;
  for (const std::string_view part : SplitAt(text, ',')) {
    const std::vector<std::string_view> pair = SplitAt(part, '=');
    if (pair.size() != 2 || pair[0].empty())
      return Fail("--resources {} is not like cpu=1,memory=512Mi", Quoted(text));
    const Result<double> amount = ParseQuantity(pair[1]);
    if (!amount.ok()) return Fail("--resources: {}", amount.error().message);
    if (*amount == 0) return Fail("--resources: {} must be above 0", pair[0]);
    resources[std::string(pair[0])] = *amount;
  }
  return resources;
}

bool IsVariableName(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.find_first_of("0123456789") != 0 && std::ranges::all_of(name, allowed);
}

Result<std::vector<Labels>> ParameterChoices(const std::vector<std::string>& options) {
  std::vector<Labels> choices(1);
  for (const std::string_view flag : options) {
    const std::string name(flag.substr(0, flag.find('=')));
    if (name.size() == flag.size() || !IsVariableName(name)) {
      return Fail("--parameter {} is not like PRECISION=fp32,int8; the name becomes an environment variable",
                  Quoted(flag));
    }
    if (name == "PORT" || name.starts_with("SPILLWAY_"))
      return Fail("--parameter {} is Spillway's to set", name);
    if (choices.front().contains(name))
      return Fail("--parameter {} is given twice; list its values with commas", name);
    std::vector<Labels> extended;
    for (Labels& choice : choices) {
      for (const std::string_view value : SplitAt(flag.substr(name.size() + 1), ',')) {
        choice[name] = value;
        extended.push_back(choice);
      }
      if (extended.size() > kMaxGridPoints) return Fail("the grid has over {} points", kMaxGridPoints);
    }
    choices = std::move(extended);
  }
  return choices;
}

}  // namespace

Result<Subject> Subject::Find(const SubjectOptions& options) {
  Subject subject;
  subject.options = options;
  if (!options.files.empty()) {
    const Result<Manifests> manifests = ReadManifests(options.files);
    if (!manifests.ok()) return manifests.error();
    if (const Result<> chosen = subject.Choose(*manifests); !chosen.ok()) return chosen.error();
    subject.earlier_ = manifests->profiles;
  }
  if (std::filesystem::is_regular_file(options.output)) {
    const Result<Manifests> saved = ReadManifests({options.output});
    if (saved.ok())
      subject.earlier_.insert(subject.earlier_.begin(), saved->profiles.begin(), saved->profiles.end());
  }
  if (!subject.options.endpoint.empty() && !(options.resources.empty() && options.parameters.empty())) {
    return Fail("endpoint {} is deployed already, so it takes no --resources or --parameter",
                subject.options.endpoint);
  }
  return subject;
}

Result<> Subject::Choose(const Manifests& manifests) {
  const Result<InferenceService> chosen_service =
      ChooseFrom(manifests.services, options.service, "--service");
  if (!chosen_service.ok()) return chosen_service.error();
  service = *chosen_service;
  if (options.counts_tokens && !service->slo.CountsTokens()) {
    return Fail("--unit Tokens needs a service that has slo.firstToken, and {} has slo.latency",
                service->name);
  }
  options.counts_tokens = service->slo.CountsTokens();

  std::vector<Variant> variants = chosen_service->variants;
  const auto lacks_endpoint = [&](const Variant& candidate) {
    return std::ranges::count(candidate.endpoints, options.endpoint, &Endpoint::name) == 0;
  };
  if (options.variant.empty() && !std::ranges::all_of(variants, lacks_endpoint))
    std::erase_if(variants, lacks_endpoint);
  const Result<Variant> chosen_variant = ChooseFrom(variants, options.variant, "--variant");
  if (!chosen_variant.ok()) return chosen_variant.error();
  variant = *chosen_variant;

  if (const Result<> placed = ChoosePlace(*chosen_variant); !placed.ok()) return placed;
  if (const auto found = manifests.pools.find(options.pool); found != manifests.pools.end())
    pool = found->second;
  if (pool && endpoint.has_value() != pool->serverless.has_value()) {
    return Fail("pool {} is not a {} pool", options.pool, endpoint ? "serverless" : "node");
  }
  return {};
}

// Chooses a node pool, unless the options point to an endpoint or the variant has only endpoints.
Result<> Subject::ChoosePlace(const Variant& chosen) {
  std::vector<Endpoint> endpoints = chosen.endpoints;
  std::erase_if(endpoints, [&](const Endpoint& candidate) {
    return !options.pool.empty() && candidate.pool != options.pool;
  });
  const bool serverless =
      !options.endpoint.empty() || chosen.pools.empty() || (!options.pool.empty() && !endpoints.empty());
  if (!serverless) {
    const Result<size_t> index = ChooseName(chosen.pools, options.pool, "--pool");
    if (!index.ok()) return index.error();
    options.pool = chosen.pools[*index];
    return {};
  }
  const Result<Endpoint> chosen_endpoint = ChooseFrom(endpoints, options.endpoint, "--endpoint");
  if (!chosen_endpoint.ok()) return chosen_endpoint.error();
  endpoint = *chosen_endpoint;
  options.pool = chosen_endpoint->pool;
  return {};
}

Result<std::vector<Resources>> Subject::ResourceChoices() const {
  if (!options.endpoint.empty()) return std::vector<Resources>(1);
  // What a flag leaves out stays as the template requests it.
  std::vector<Resources> choices(std::max<size_t>(1, options.resources.size()),
                                 variant ? variant->requests : Resources{});
  for (size_t i = 0; i < options.resources.size(); ++i) {
    const Result<Resources> given = ParseResourcesFlag(options.resources[i]);
    if (!given.ok()) return given.error();
    for (const auto& [name, amount] : *given) choices[i][name] = amount;
  }
  for (const Resources& resources : choices) {
    if (resources.empty() && !options.output.empty())
      return Fail("say what the server runs on, as in --resources cpu=2,memory=1Gi");
    if (pool && pool->nodes && CountThatFit(resources, pool->nodes->allocatable) == 0) {
      return Fail("{} does not fit a node of {}, which has {}", Dump(ToJson(resources)), options.pool,
                  Dump(ToJson(pool->nodes->allocatable)));
    }
  }
  return choices;
}

Result<std::vector<profiler::Setup>> Subject::Grid(std::vector<int> concurrencies) const {
  const Result<std::vector<Labels>> parameters = ParameterChoices(options.parameters);
  if (!parameters.ok()) return parameters.error();
  const Result<std::vector<Resources>> resources = ResourceChoices();
  if (!resources.ok()) return resources.error();
  if (concurrencies.empty() && options.counts_tokens && options.endpoint.empty())
    concurrencies = {kUnprofiledSlots};
  if (concurrencies.empty()) concurrencies.push_back(endpoint ? endpoint->concurrency : 1);
  if (parameters->size() * resources->size() * concurrencies.size() > kMaxGridPoints) {
    return Fail("the grid has over {} points", kMaxGridPoints);
  }
  std::vector<profiler::Setup> grid;
  for (const Labels& values : *parameters) {
    for (const Resources& amounts : *resources) {
      for (const int concurrency : concurrencies) {
        profiler::Setup setup{.resources = amounts,
                              .endpoint = options.endpoint,
                              .concurrency = concurrency,
                              .parameters = values};
        if (std::ranges::count(grid, setup) == 0) grid.push_back(std::move(setup));
      }
    }
  }
  return grid;
}

Result<Seconds> Subject::Startup() const {
  if (options.startup) return *options.startup;
  if (options.counts_tokens && !options.endpoint.empty()) return Seconds();  // A hosted API is always there.
  for (const ModelProfile& profile : earlier_) {
    if (profile.service != options.service || profile.variant != options.variant ||
        profile.pool != options.pool)
      continue;
    const auto shape = std::ranges::find(profile.shapes, options.endpoint, &Shape::endpoint);
    if (shape != profile.shapes.end()) return shape->startup;
  }
  return Fail("say how long {} takes, as in --startup 20s",
              options.endpoint.empty() ? "a new replica's start" : "a cold start");
}

double Subject::Cost(const profiler::Setup& setup, int size, Seconds time) const {
  if (pool && endpoint) return TariffOf(*pool, endpoint->resources).Price(time, 0) / size;
  double per_second = Amount(setup.resources, "cpu") > 0 ? Amount(setup.resources, "cpu") : 1;
  if (pool && pool->nodes) {
    const int replicas =
        setup.resources.empty() ? 1 : CountThatFit(setup.resources, pool->nodes->allocatable);
    per_second = pool->nodes->price_per_hour / kSecondsPerHour / replicas;
  }
  return per_second * time.count() / (size * setup.concurrency);
}

ModelProfile Subject::EmptyProfile() const {
  ModelProfile profile{.ns = service ? service->ns : "default",
                       .name = std::format("{}-{}-{}", options.service, options.variant, options.pool),
                       .service = options.service,
                       .variant = options.variant,
                       .pool = options.pool};
  if (variant) {
    profile.revision = endpoint ? endpoint->revision : variant->revision;
    profile.template_hash = variant->template_hash;
  }
  return profile;
}

Result<> Subject::CheckOutput() const {
  if (options.output.empty()) return {};
  if (options.service.empty() || options.variant.empty() || options.pool.empty()) {
    return Fail(
        "a profile is of one service, variant and pool; give the InferenceService with -f, or else "
        "--service, --variant and --pool");
  }
  if (options.output == "-") return {};
  const Result<profiler::ProfileFile> file = profiler::ProfileFile::Read(options.output);
  return file.ok() ? CheckWritable(options.output) : file.error();
}

Result<> Subject::Save(std::vector<Shape> shapes, const std::vector<profiler::Setup>& superseded) const {
  ModelProfile profile = EmptyProfile();
  profile.shapes = std::move(shapes);
  for (Shape& shape : profile.shapes) shape.neighbours = options.neighbours;
  Result<profiler::ProfileFile> file =
      options.output == "-" ? profiler::ProfileFile() : profiler::ProfileFile::Read(options.output);
  if (!file.ok()) return file.error();
  if (const Result<> added = file->Add(std::move(profile), superseded); !added.ok()) return added;
  if (options.output != "-") return SaveFile(options.output, file->Yaml());
  std::cout << file->Yaml();
  return {};
}

}  // namespace spillway
