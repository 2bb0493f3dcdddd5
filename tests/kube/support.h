#pragma once

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "lib/kube/client.h"
#include "lib/kube/clock.h"

namespace spillway::kube {

// Waits for `holds`, for far longer than even a busy machine needs.
inline bool Eventually(const std::function<bool()>& holds) {
  for (const TimePoint deadline = SteadyNow() + 60s; SteadyNow() < deadline; Sleep(5ms, {})) {
    if (holds()) return true;
  }
  return false;
}

class TemporaryFolder {
 public:
  TemporaryFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  // Returns the path of the new, executable file.
  std::string Write(const std::string& name, std::string_view text) {
    const std::filesystem::path file = std::filesystem::path(path_) / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text;
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
    return file;
  }

 private:
  std::string path_ = testing::TempDir() + "spillway-XXXXXX";
};

// Answers requests on loopback with given bytes, in order, and then with silence.
class ScriptedServer {
 public:
  struct Step {
    std::string bytes;
    bool hang_up = false;
  };

  explicit ScriptedServer(std::vector<Step> script) : script_(std::move(script)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_TRUE(bind(listener_, generic, size) == 0 && listen(listener_, 8) == 0 &&
                getsockname(listener_, generic, &size) == 0);
    url_ = std::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] { Serve(); });
  }
  // Clients must have gone by now.
  ~ScriptedServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  static Step Reply(int status, const std::string& body, std::string_view headers = "") {
    return {.bytes = std::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", status, headers,
                                 body.size(), body)};
  }
  // A stream that is left open. An empty chunk ends it cleanly.
  static Step Stream(const std::vector<std::string>& chunks, bool hang_up = false) {
    std::string bytes = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    for (const std::string& chunk : chunks) bytes += std::format("{:x}\r\n{}\r\n", chunk.size(), chunk);
    return {.bytes = bytes, .hang_up = hang_up};
  }

  [[nodiscard]] Config config() const { return {.server = {.url = url_}}; }
  [[nodiscard]] int connections() const { return connections_; }
  // The line and headers of each, so far.
  [[nodiscard]] std::vector<std::string> requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  void Serve() {
    for (int peer = 0; (peer = accept(listener_, nullptr, nullptr)) >= 0; close(peer)) {
      ++connections_;
      while (Answer(peer)) {
      }
    }
  }

  bool Answer(int peer) {
    std::string request;
    for (char c = 0; !request.ends_with("\r\n\r\n"); request += c) {
      if (read(peer, &c, 1) != 1) return false;
    }
    const std::scoped_lock lock(mutex_);
    const Step step = requests_.size() < script_.size() ? script_[requests_.size()] : Step();
    requests_.push_back(request);
    return send(peer, step.bytes.data(), step.bytes.size(), MSG_NOSIGNAL) >= 0 && !step.hang_up;
  }

  const std::vector<Step> script_;
  const int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::atomic<int> connections_ = 0;
  std::thread thread_;
};

}  // namespace spillway::kube
