#include "profiler/journal.h"

#include "lib/text/json_file.h"
#include "lib/text/save_file.h"

template <>
struct nlohmann::adl_serializer<spillway::Seconds> {
  // NOLINTBEGIN(readability-identifier-naming): the library's names.
  static void to_json(json& number, spillway::Seconds time) { number = time.count(); }
  static void from_json(const json& number, spillway::Seconds& time) {
    time = spillway::Seconds(number.get<double>());
  }
  // NOLINTEND(readability-identifier-naming)
};

// The library's own reader of optionals is left out of builds that allow its implicit conversions.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  // NOLINTBEGIN(readability-identifier-naming): the library's names.
  static void to_json(json& value, const std::optional<T>& maybe) { value = maybe ? json(*maybe) : json(); }
  static void from_json(const json& value, std::optional<T>& maybe) {
    maybe = value.is_null() ? std::nullopt : std::optional(value.get<T>());
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace spillway::profiler {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, cpu, gpu, peak_memory_bytes, peak_gpu_memory_bytes, watts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tail, p99, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reading, calls, p50, mean, tail, input_bytes_per_row, startup, usage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, reason, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, size, ranging, testing, failure, stability)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GridPoint, quality, trials)

bool Journal::Exists() const { return !path.empty() && std::filesystem::exists(path); }

Result<std::vector<GridPoint>> Journal::Resume(const std::vector<Setup>& grid,
                                               const std::vector<int>& sizes) const try {
  const Result<Json> saved =
      Exists() ? ReadJsonFile(path) : Json{{"identity", identity}, {"points", Json::array()}};
  if (!saved.ok() || TextAt(*saved, "/identity") != identity) {
    return Fail(
        "{} is not the journal of this sweep; run the command that left it, delete it, or name another with "
        "--journal",
        path);
  }
  auto points = At(*saved, "/points").get<std::vector<GridPoint>>();
  points.resize(grid.size());
  for (size_t i = 0; i < grid.size(); ++i) {
    points[i].setup = grid[i];
    if (points[i].trials.size() > sizes.size()) return Fail("{} is damaged; delete it", path);
  }
  return points;
} catch (const Json::exception&) {
  return Fail("{} is damaged; delete it", path);
}

Result<> Journal::Save(const Sweep& sweep) const {
  // Save nothing until a setup has worked, so that a wrong URL or command leaves no journal that would block
  // the corrected run.
  if (path.empty() || !sweep.Baseline()) return {};
  return SaveFile(path, Dump({{"identity", identity}, {"points", sweep.points()}}));
}

void Journal::Discard() const {
  if (Exists()) std::filesystem::remove(path);
}

}  // namespace spillway::profiler
