#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/workload/server.h"
#include "profiler/answers.h"
#include "profiler/imports/measurements.h"
#include "profiler/subject.h"
#include "profiler/sweep.h"

// The options and entry points of `spillway profile` and its subcommands.
namespace spillway {

// The options for measuring a model server.
struct MeasureOptions {
  SubjectOptions subject;
  ServerOptions server;
  std::string command;
  std::vector<int> concurrencies;
  profiler::SweepSettings sweep;
  bool exhaustive = false;
  std::optional<Seconds> objective;
  std::optional<Seconds> testing_time;
  Seconds ready_timeout = 5min;
  Seconds budget{kUnlimited};
  std::optional<double> tolerance;

  std::string labels;
  std::string score_command;
  std::optional<profiler::Answer::Likeness> likeness;
  std::string save_answers;

  std::vector<std::string> meters;
  std::string gpu;

  std::string journal;
  std::vector<std::string> reports;
  bool json = false;
};

// The options for making a profile from other tools' measurements.
struct ImportRequest {
  SubjectOptions subject;
  std::vector<std::string> files;
  std::vector<int> batch_sizes;  // One for all the files, or one for each.
  profiler::ImportOptions options;
};

// What the operator tells a profiling Job.
struct JobOptions {
  std::string address;
  std::string ns;
  std::string group;       // The group label of the Job's replicas.
  std::string candidates;  // A plan, as JSON.
  std::string samples;
  std::string journal;
  std::string protocol;
  std::string model;
  bool counts_tokens = false;
  profiler::SweepSettings sweep;
  TimePoint deadline;
  Seconds wait_for_room{};
  double max_cost = 0;
};

Result<> RunProfilingJob(const JobOptions& options);
Result<> MeasureProfile(MeasureOptions options);
Result<> ImportProfile(const ImportRequest& request);
Result<> ShowRanging(const std::string& folder, bool json);

}  // namespace spillway
