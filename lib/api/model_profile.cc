#include "lib/api/model_profile.h"

#include <algorithm>
#include <set>

#include "lib/api/fields.h"
#include "lib/api/names.h"

namespace spillway {
namespace {

void ReadBatches(Fields& fields, Shape& shape) {
  std::set<int> sizes;
  fields.Each(
      "batches",
      [&](Fields& batch) {
        int size = 0;
        batch.Require("size", size, kCount);
        batch.Check(sizes.insert(size).second, "size", "is listed twice");
        if (!batch.Has("failure")) return shape.batches.push_back(ReadBatchLatency(batch));
        shape.failures.push_back({.size = size});
        batch.Read("failure", shape.failures.back().failure, kRequiredText);
        for (const char* key : {"p50", "p99"}) batch.Check(!batch.Has(key), key, "cannot go with a failure");
      },
      64);
  fields.Check(!sizes.empty(), "batches", "needs at least one batch");
  std::ranges::sort(shape.batches, {}, &BatchLatency::size);
  for (const BatchFailure& failed : shape.failures) {
    std::erase_if(shape.batches, [&](const BatchLatency& batch) { return batch.size > failed.size; });
  }
}

void ReadTokenSpeed(Fields& fields, Shape& shape) {
  fields.Check(!fields.Has("batches"), "batches", "cannot go with unit: Tokens");
  if (shape.endpoint.empty()) {
    fields.Expect("iteration");
    shape.engine = ReadEngine(fields);
  } else {
    fields.Expect("firstToken");
    shape.api_speed = ReadApiSpeed(fields);
  }
}

Shape ReadShape(Fields& fields, bool counts_tokens) {
  Shape shape;
  fields.Read("resources", shape.resources);
  fields.Read("endpoint", shape.endpoint, kReference);
  fields.Check(fields.Has("resources") != fields.Has("endpoint"), "",
               "needs exactly one of resources and endpoint");
  fields.Check(fields.Has("endpoint") || !shape.resources.empty(), "resources",
               "needs at least one resource");
  fields.Read("concurrency", shape.concurrency, Range{.min = 1, .max = 10'000});
  fields.Read("startup", shape.startup);
  fields.Read("parameters", shape.parameters);
  fields.Read("neighbours", shape.neighbours, Range{.max = 1000});
  fields.Read("answersChecked", shape.answers_checked);
  if (counts_tokens) {
    ReadTokenSpeed(fields, shape);
  } else {
    for (const char* key : {"iteration", "cacheTokens", "firstToken", "perToken"})
      fields.Check(!fields.Has(key), key, "needs unit: Tokens");
    ReadBatches(fields, shape);
  }
  return shape;
}

Json WriteShape(const Shape& shape) {
  Json json = {{"concurrency", shape.concurrency}, {"startup", FormatDuration(shape.startup)}};
  if (!shape.CountsTokens()) json["batches"] = ToJson(shape.batches);
  if (shape.engine) json.update(ToJson(*shape.engine));
  if (shape.api_speed) json.update(ToJson(*shape.api_speed));
  if (!shape.resources.empty()) json["resources"] = ToJson(shape.resources);
  if (!shape.endpoint.empty()) json["endpoint"] = shape.endpoint;
  if (!shape.parameters.empty()) json["parameters"] = shape.parameters;
  if (shape.neighbours > 0) json["neighbours"] = shape.neighbours;
  if (shape.answers_checked) json["answersChecked"] = true;
  for (const BatchFailure& failed : shape.failures) {
    json["batches"].push_back({{"size", failed.size}, {"failure", failed.failure}});
  }
  return json;
}

}  // namespace

bool ModelProfile::Describes(const Variant& current) const {
  return variant == current.name && revision.value_or(current.revision) == current.revision &&
         template_hash.value_or(current.template_hash) == current.template_hash;
}

Result<ModelProfile> ParseModelProfile(const Json& object) {
  ModelProfile profile;
  const Result<> read = Fields::ParseResource(object, profile.ns, profile.name, [&](Fields& spec) {
    spec.Require("service", profile.service, kReference);
    spec.Require("variant", profile.variant, kReference);
    spec.Require("pool", profile.pool, kReference);
    spec.Read("revision", profile.revision, kText);
    spec.Read("templateHash", profile.template_hash, kText);
    std::string unit = "Rows";
    spec.OneOf("unit", unit, {"Rows", "Tokens"});
    spec.Each("shapes", [&](Fields& shape) { profile.shapes.push_back(ReadShape(shape, unit == "Tokens")); });
    spec.Check(!profile.shapes.empty(), "shapes", "needs at least one shape");
  });
  if (!read.ok()) return read.error();
  return profile;
}

Json ToJson(const ModelProfile& profile) {
  Json spec = {{"service", profile.service}, {"variant", profile.variant}, {"pool", profile.pool}};
  if (profile.revision) spec["revision"] = *profile.revision;
  if (profile.template_hash) spec["templateHash"] = *profile.template_hash;
  if (std::ranges::any_of(profile.shapes, &Shape::CountsTokens)) spec["unit"] = "Tokens";
  for (const Shape& shape : profile.shapes) spec["shapes"].push_back(WriteShape(shape));
  Json metadata = {{"name", profile.name}};
  // A manifest that names no namespace goes wherever kubectl is pointed, and so must its profile.
  if (profile.ns != "default") metadata["namespace"] = profile.ns;
  return {{"apiVersion", kApiVersion}, {"kind", "ModelProfile"}, {"metadata", metadata}, {"spec", spec}};
}

}  // namespace spillway
