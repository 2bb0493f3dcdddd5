#include "cli/logging.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <format>

#include "lib/api/json.h"

namespace spillway {
namespace {

class JsonLines final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& event, spdlog::memory_buf_t& line) override {
    // Container runtimes split a line at 16 KiB, and a byte may take six once escaped.
    constexpr size_t kMaxMessageBytes = 2500;
    const std::string_view message(event.payload.data(), std::min(event.payload.size(), kMaxMessageBytes));
    const auto level = spdlog::level::to_string_view(event.level);
    line.append(std::format("{{\"time\":\"{:%FT%TZ}\",\"level\":\"{}\",\"message\":{}}}\n",
                            std::chrono::floor<std::chrono::milliseconds>(event.time),
                            std::string_view(level.data(), level.size()), Dump(message)));
  }
  [[nodiscard]] std::unique_ptr<formatter> clone() const override { return std::make_unique<JsonLines>(); }
};

}  // namespace

void StartLogging() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("spillway"));
  spdlog::set_formatter(std::make_unique<JsonLines>());
  spdlog::cfg::load_env_levels("SPILLWAY_LOG_LEVEL");
}

}  // namespace spillway
