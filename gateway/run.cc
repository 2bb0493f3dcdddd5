#include "gateway/run.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include "gateway/host.h"
#include "lib/kube/admin_server.h"
#include "lib/protocols/json_text.h"

namespace spillway::gateway {
namespace {

// Runs on an admin thread.
kube::HttpReply ServeStatistics(Host& host, const kube::HttpServer::Query& query) {
  const auto value_of = [&](const std::string& name, const std::string& otherwise) {
    const auto given = query.find(name);
    return given == query.end() ? otherwise : given->second;
  };
  host.ExpectStopping(value_of("stopping", ""));
  const std::optional<int64_t> since = protocols::ReadNumber<int64_t>(value_of("since", "0"));
  if (!since) return {.status = 400, .body = R"({"error":"since must be a Unix time in whole seconds"})"};
  const std::shared_ptr<Tenant> tenant = host.Find(value_of("service", ""));
  if (!tenant) return {.status = 404, .body = R"({"error":"no such service is served here"})"};
  const std::optional<Statistics> statistics = tenant->Report(*since);
  if (!statistics) return {.status = 503, .body = R"({"error":"busy"})"};
  return {.body = Dump(ToJson(*statistics))};
}

// Container runtimes often start with room for only 1,024 connections.
void AllowMostDescriptors() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

std::vector<std::string> RunOptions::Addresses() const {
  const bool needs_no_more =
      address.starts_with("127.") || address == "::1" || address == "0.0.0.0" || address == "::";
  if (needs_no_more) return {address};
  return {address, "127.0.0.1"};
}

Result<> Run(const RunOptions& options) {
  AllowMostDescriptors();
  Result<kube::Config> config = kube::LoadConfig();
  if (!config.ok()) return config.error();
  kube::Client client(*std::move(config));

  net::EventLoop loop;
  const auto host = std::make_shared<Host>(client, options, loop);
  if (Result<> started = host->Start(); !started.ok()) return started;
  loop.OnTermination([&] {
    spdlog::info("draining");
    host->Drain([&] { loop.Stop(); });
  });

  const auto admin =
      kube::StartAdminServer({.address = options.address,
                              .ready = [&] { return host->IsReady(); },
                              .metrics = host,
                              .routes = {{"/stats", std::bind_front(ServeStatistics, std::ref(*host))}}});
  if (!admin.ok()) return admin.error();
  loop.Run();
  return {};
}

}  // namespace spillway::gateway
