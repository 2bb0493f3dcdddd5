#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <optional>

#include "lib/net/http_client.h"

namespace spillway::net {

// Runs `loop` until `holds`, and fails the test if that takes absurdly long.
inline void RunUntil(EventLoop& loop, const std::function<bool()>& holds) {
  const TimePoint give_up = loop.Now() + 60s;
  Timer tick(loop, [&] { loop.Stop(); });
  while (!holds()) {
    ASSERT_LT(loop.Now(), give_up) << "it never happened";
    tick.FireAfter(1ms);
    loop.Run();
  }
}

inline Url Loopback(int port) { return {.host = "127.0.0.1", .port = port}; }

inline Result<Response> Fetch(EventLoop& loop, HttpClient& client, Request request, Seconds timeout = 60s) {
  std::optional<Result<Response>> outcome;
  client.Send(std::move(request), timeout, [&](Result<Response> response) { outcome = std::move(response); });
  RunUntil(loop, [&] { return outcome.has_value(); });
  return std::move(outcome).value_or(Fail("no answer"));
}

// A client that sends exactly the bytes it is given, while it runs the loop that the server is on.
class RawClient {
 public:
  RawClient(EventLoop& loop, int port) : loop_(loop), socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  void Send(std::string_view bytes) {
    RunUntil(loop_, [&] {
      const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) bytes.remove_prefix(sent);
      return bytes.empty() || (sent < 0 && errno != EAGAIN);
    });
  }

  // Everything received so far, once that includes `text` or the server has closed.
  const std::string& ReadUntil(std::string_view text) {
    RunUntil(loop_, [&] { return !Receive() || received_.find(text) != std::string::npos; });
    return received_;
  }

  const std::string& ReadToEnd() {
    RunUntil(loop_, [&] { return !Receive(); });
    return received_;
  }

 private:
  // Returns false at the end of the stream.
  bool Receive() {
    std::array<char, 65'536> buffer{};
    ssize_t bytes = 0;
    while ((bytes = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0)
      received_.append(buffer.data(), bytes);
    return bytes < 0 && errno == EAGAIN;
  }

  EventLoop& loop_;
  int socket_;
  std::string received_;
};

}  // namespace spillway::net
