#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "lib/net/event_loop.h"
#include "lib/text/url.h"

namespace spillway::net {

// A connected byte stream, plain or TLS. One read and one write may be under way at a time, and each keeps
// its owner, and so its buffers, alive until it ends.
class Socket {
 public:
  // Receives the results of a socket's reads and writes.
  class Owner {
   public:
    virtual ~Owner() = default;
    // `bytes` is zero once the stream has ended or broken.
    virtual void OnRead(size_t bytes) = 0;
    virtual void OnWritten(bool ok) = 0;
  };

  virtual ~Socket() = default;

  virtual void Read(std::span<char> space, std::shared_ptr<Owner> owner) = 0;
  // Writes what can be written without waiting, and takes it off the front of `head` and `body`.
  virtual void WriteNow(std::string_view& head, std::string_view& body) = 0;
  virtual void Write(std::string_view head, std::string_view body, std::shared_ptr<Owner> owner) = 0;
  virtual void StopWriting() = 0;
  virtual void Close() = 0;
};

// A connection that has been accepted, and belongs to no loop yet. It is closed unless one takes it.
class Accepted {
 public:
  Accepted(int descriptor, bool is_ipv6) : descriptor_(descriptor), is_ipv6_(is_ipv6) {}
  Accepted(const Accepted&) = delete;
  Accepted& operator=(const Accepted&) = delete;
  ~Accepted();

  std::unique_ptr<Socket> TakeFor(EventLoop& loop);

 private:
  int descriptor_;
  bool is_ipv6_;
};

// Accepts TCP connections until it is destroyed.
class Listener {
 public:
  using Accept = std::function<void(std::shared_ptr<Accepted>)>;

  // Port 0 takes any free one.
  static Result<std::unique_ptr<Listener>> Open(EventLoop& loop, const std::string& address, int port,
                                                Accept accept);
  virtual ~Listener() = default;

  [[nodiscard]] virtual int port() const = 0;
  // Accepts the connections that the kernel has already completed, which closing would reset.
  virtual void AcceptWaiting() = 0;
};

enum class Speaks : uint8_t { kHttp1, kHttp2 };

// Opens connections to one server. Over TLS it verifies the certificate and the host's name.
class Connector {
 public:
  using Done = std::function<void(Result<std::unique_ptr<Socket>>)>;

  // Trusts the system's certificates, or those that SSL_CERT_FILE or SSL_CERT_DIR names.
  static std::unique_ptr<Connector> Make(EventLoop& loop, const Url& url, Speaks speaks);
  virtual ~Connector() = default;

  // Calls `done` exactly once, and never before returning.
  virtual void Connect(Seconds timeout, Done done) = 0;
};

}  // namespace spillway::net
