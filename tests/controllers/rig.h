#pragma once

#include <gmock/gmock.h>

#include "controllers/pool/pool_controller.h"
#include "controllers/service/service_controller.h"
#include "tests/controllers/fake_server.h"

namespace spillway {

// The controllers on a FakeServer, with a clock that moves only when a test runs them.
class ControllerTest : public testing::Test {
 protected:
  static constexpr size_t kCaches = 10 + kChildKinds.size();

  // Gives `controller` a pass over `key` each time that it asks for one, for `duration`.
  void Run(auto& controller, const std::string& key, Seconds duration) {
    for (const TimePoint end = now_.load() + duration; now_.load() < end;) {
      server_.Settle(kCaches);
      const Result<kube::Requeue> requeue = controller.Reconcile(key, now_);
      ASSERT_TRUE(requeue.ok()) << requeue.error().message;
      now_ = std::min(end, now_.load() + requeue->delay);
    }
  }

  void Put(const std::string& path, std::string_view json) { server_.Put(path, Json::parse(json)); }
  Json Get(const std::string& path) {
    const Result<Json> object = server_.Get(path);
    return object.ok() ? *object : Json();
  }
  void AddNode(const std::string& name) {
    Put(kube::kNodes.Path("", name), R"({"metadata": {"labels": {"pool": "small"}}, "status": {
      "allocatable": {"cpu": "2"}, "conditions": [{"type": "Ready", "status": "True"}]}})");
  }
  // How many Events have this reason.
  int64_t Events(std::string_view reason) {
    return std::ranges::count(*server_.List("/apis/events.k8s.io/v1/events"), reason,
                              [](const Json& event) { return TextAt(event, "/reason"); });
  }

  std::atomic<TimePoint> now_{TimePoint(500'000h)};
  FakeServer server_;
  Cluster cluster_{server_, ""};
  kube::Events events_{server_, "test"};
};

}  // namespace spillway
