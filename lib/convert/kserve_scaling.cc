#include "lib/convert/kserve_scaling.h"

#include <algorithm>

#include "lib/convert/autoscalers.h"
#include "lib/convert/predictor.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

// The object's labels and annotations, and over them the predictor's.
Json MarksOf(const Original& original) {
  Json marks = Json::object();
  for (const std::string& source : {std::string("/metadata"), kPredictor}) {
    for (const char* field : {"/labels", "/annotations"}) {
      if (const Json& more = original.Peek(source + field); more.is_object()) marks.update(more);
    }
  }
  return marks;
}

std::string AutoscalerClass(const Original& original) {
  return MarksOf(original).value("serving.kserve.io/autoscalerClass", "");
}

bool ShowsStandard(const Original& original) {
  const std::string autoscaler = AutoscalerClass(original);
  const Json& predictor = original.Peek(kPredictor);
  return (!autoscaler.empty() && autoscaler != "kpa") || predictor.contains("deploymentStrategy") ||
         predictor.contains("autoScaling");
}

bool ShowsKnative(const Original& original) {
  const Json marks = MarksOf(original);
  for (const auto& [key, value] : marks.items()) {
    if (key.substr(0, key.find('/')).find("knative.") != std::string::npos) return true;
  }
  const Json& predictor = original.Peek(kPredictor);
  const std::string metric = TextAt(predictor, "/scaleMetric");
  return AutoscalerClass(original) == "kpa" || metric == "concurrency" || metric == "rps" ||
         predictor.contains("containerConcurrency") || predictor.contains("canaryTrafficPercent") ||
         At(predictor, "/minReplicas") == 0;
}

// Adds the bounds in Knative's own annotations that the predictor's fields leave open.
void AddKnativeBounds(const Json& marks, Json& limits) {
  constexpr double kLargestBound = 1e6;  // Far past what `limits` takes, and within an int.
  for (const std::string end : {"min", "max"}) {
    for (const char* spelling : {"-scale", "Scale"}) {
      const auto bound = ToNumber(marks.value("autoscaling.knative.dev/" + end + spelling, ""));
      if (bound) limits.emplace(end + "Replicas", static_cast<int>(std::clamp(*bound, 0.0, kLargestBound)));
    }
  }
}

}  // namespace

KServeMode TakeMode(Original& original) {
  std::string mode = original.TakeText("/metadata/annotations/serving.kserve.io~1deploymentMode");
  if (const std::string actual = original.TakeText("/status/deploymentMode"); !actual.empty()) mode = actual;
  if (mode == "Standard" || mode == "RawDeployment") return KServeMode::kStandard;
  if (mode == "ModelMesh") return KServeMode::kModelMesh;
  // KServe writes the annotation as it admits an object, unless the mode is Knative.
  if (!mode.empty() || !original.Peek("/metadata/uid").is_null()) return KServeMode::kKnative;
  if (ShowsStandard(original)) return KServeMode::kStandard;
  if (ShowsKnative(original)) return KServeMode::kKnative;
  original.Check(
      "it names no deploymentMode, and is read as Standard; if KServe's default is Knative, add the "
      "annotation serving.kserve.io/deploymentMode: Knative");
  return KServeMode::kStandard;
}

void TakeLimits(Original& original, KServeMode mode, const Neighbours& neighbours, Workload& workload) {
  const std::string autoscaler = AutoscalerClass(original);
  const bool is_standard = mode == KServeMode::kStandard;
  const bool is_left_to_others = autoscaler == "external" || autoscaler == "none";
  if (is_standard && is_left_to_others && ReadAutoscalers(original, neighbours, workload)) return;

  original.TakeDefaults(kPredictor, {{"maxReplicas", 0}});
  // Of Standard's autoscalers, only KEDA goes down to zero.
  if (is_standard && autoscaler != "keda") original.TakeDefaults(kPredictor, {{"minReplicas", 0}});
  Json& limits = workload.spec["limits"] = original.TakeEach(kPredictor, {"minReplicas", "maxReplicas"});
  if (mode == KServeMode::kKnative) AddKnativeBounds(MarksOf(original), limits);
  if (At(limits, "/maxReplicas") == 0) limits.erase("maxReplicas");  // To Knative, zero is no ceiling.
  if (is_standard && !is_left_to_others && !limits.contains("maxReplicas")) {
    limits["maxReplicas"] = std::max(1, limits.value("minReplicas", 1));
    original.Check(
        "with no maxReplicas KServe stays at its minimum, so Spillway does; raise limits.maxReplicas");
  }
}

}  // namespace spillway::convert
