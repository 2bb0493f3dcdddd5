#include <gtest/gtest.h>

#include "lib/api/inference_service.h"

namespace spillway {
namespace {

TEST(PortsTest, AVariantsPortsComeFromItsContainerUnlessItStatesThem) {
  const struct {
    std::vector<std::string> names;  // Of the ports 1, 2 and so on.
    Json stated;
    std::pair<int, int> ports;
  } cases[] = {
      {{"metrics", "http"}, Json::object(), {1, 0}},
      {{"h2c"}, Json::object(), {1, 0}},
      {{"grpc-api", "metrics", "http"}, Json::object(), {3, 1}},
      {{"grpc", "metrics"}, Json::object(), {1, 1}},
      {{"grpc"}, {{"port", 1}}, {1, 0}},
      {{"http", "grpc"}, {{"port", 443}}, {443, 0}},
      {{}, {{"grpcPort", 9}}, {9, 9}},
      {{"http"}, {{"grpcPort", 9}}, {1, 9}},
  };
  for (const auto& [names, stated, ports] : cases) {
    Json server = {{"name", "server"}, {"ports", Json::array()}};
    for (const std::string& name : names)
      server["ports"].push_back({{"name", name}, {"containerPort", server["ports"].size() + 1}});
    Json variant = {
        {"name", "a"}, {"pools", {"any"}}, {"template", {{"spec", {{"containers", Json::array({server})}}}}}};
    variant.update(stated);
    const Result<InferenceService> service = ParseInferenceService(
        {{"metadata", {{"name", "s"}}},
         {"spec", {{"slo", {{"latency", "1s"}}}, {"variants", Json::array({variant})}}}});
    ASSERT_TRUE(service.ok()) << service.error().message;
    EXPECT_EQ(std::pair(service->variants[0].port, service->variants[0].grpc_port), ports) << variant;
  }
}

}  // namespace
}  // namespace spillway
