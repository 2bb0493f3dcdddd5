#include "lib/kube/credentials.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "lib/api/yaml.h"
#include "lib/kube/clock.h"
#include "lib/text/encodings.h"

namespace spillway::kube {
namespace {

constexpr Seconds kTokenFileLifetime = 1min;

std::vector<char*> PointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(Labels variables) {
  for (const char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    variables.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(std::format("{}={}", name, value));
  return entries;
}

// Runs a program that shares our terminal, and returns what it printed.
Result<std::string> OutputOf(std::vector<std::string> command, std::vector<std::string> environment) {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return Fail("{}", std::generic_category().message(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                 PointersTo(command).data(), PointersTo(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(pipe[1]);

  std::string output;
  std::array<char, 4096> block{};
  while (output.size() <= kMaxYamlBytes) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(pipe[0], block.data(), block.size()));
    if (size <= 0) break;
    output.append(block.data(), size);
  }
  close(pipe[0]);
  if (error != 0) return Fail("{}", std::generic_category().message(error));
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (!WIFEXITED(status)) return Fail("was killed by signal {}", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) return Fail("exited with status {}", WEXITSTATUS(status));
  return output;
}

// The `status` of the ExecCredential that `plugin` prints.
Result<Json> Run(const ExecPlugin& plugin) {
  Json info = {{"apiVersion", plugin.api_version},
               {"kind", "ExecCredential"},
               {"spec", {{"interactive", plugin.may_prompt && isatty(STDIN_FILENO) != 0}}}};
  if (!plugin.cluster.is_null()) info["spec"]["cluster"] = plugin.cluster;
  Labels variables = plugin.environment;
  variables["KUBERNETES_EXEC_INFO"] = Dump(info);
  const Result<std::string> output = OutputOf(plugin.command, EnvironmentWith(variables));
  if (!output.ok()) return output.error();
  Json status = At(Json::parse(*output, nullptr, false), "/status");
  if (TextAt(status, "/token").empty() && TextAt(status, "/clientCertificateData").empty()) {
    return Fail("printed no token or client certificate");
  }
  return status;
}

}  // namespace

Result<Credentials::Current> Credentials::Get(TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (now >= expires_) {
    const Result<> refreshed = Refresh(now);
    if (!refreshed.ok()) return refreshed.error();
  }
  return current_;
}

void Credentials::Reject(const Current& refused) {
  const std::scoped_lock lock(mutex_);
  if (current_ == refused) expires_ = {};
}

Result<> Credentials::Refresh(TimePoint now) {
  current_ = {.server = config_.server, .token = config_.token};
  if (!config_.token_file.empty()) {
    const Result<std::string> token = ReadSmallFile(config_.token_file);
    if (!token.ok()) return token.error();
    current_.token = token->substr(0, token->find_last_not_of(" \t\r\n") + 1);
    expires_ = now + kTokenFileLifetime;
  } else if (config_.exec && config_.token.empty()) {
    const Result<Json> status = Run(*config_.exec);
    if (!status.ok())
      return Fail("credential plugin {}: {}", config_.exec->command.front(), status.error().message);
    current_.token = TextAt(*status, "/token");
    if (status->contains("clientCertificateData")) {
      current_.server.client_certificate = TextAt(*status, "/clientCertificateData");
      current_.server.client_key = TextAt(*status, "/clientKeyData");
    }
    expires_ = ParseTime(TextAt(*status, "/expirationTimestamp")).value_or(kNever);
  } else {
    expires_ = kNever;
  }
  return {};
}

}  // namespace spillway::kube
