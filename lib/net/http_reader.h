#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "lib/api/result.h"
#include "lib/net/http_message.h"

namespace spillway::net {

// Room for more of a body than this is made only once this much has arrived, whatever length it claims.
inline constexpr size_t kTrustedLength = size_t{1} << 20;
// The limit on a server's head, with any trailers.
inline constexpr size_t kMaxAnswerHeadBytes = size_t{64} << 10;

// Turns the bytes of one connection into requests or responses. A body of known length is read straight into
// its final place.
class HttpReader {
 public:
  enum class Reads : uint8_t { kRequests, kResponses };
  enum class Progress : uint8_t { kNeedsMore, kHead, kComplete };

  struct Message {
    std::string method;
    std::string target;
    int status = 0;
    Headers headers;
    std::string body;  // May be emptied as it arrives, once StreamBody is called.
    std::optional<size_t> length;
    bool is_http11 = true;
    bool keep_alive = true;
    bool expects_continue = false;
  };

  static std::unique_ptr<HttpReader> Make(Reads reads, size_t max_head_bytes);
  virtual ~HttpReader() = default;

  // Starts the next message. The answer to a HEAD request is `bodiless`.
  virtual void Begin(bool bodiless = false) = 0;
  // Lifts the limit on this message's body, which the caller will take piece by piece.
  virtual void StreamBody() = 0;

  // Where the next read goes. Empty if a whole head's worth of bytes is waiting already.
  virtual std::span<char> Space() = 0;
  // Records that `bytes` were read into the last Space.
  virtual void Commit(size_t bytes) = 0;
  // Parses what has been read, stopping once after the head. An error's code is the status to refuse with.
  virtual Result<Progress> Advance(size_t max_body_bytes) = 0;
  // Whether the end of the stream completes the message, rather than cutting it short.
  [[nodiscard]] virtual bool EndsAtEof() const = 0;

  [[nodiscard]] virtual std::string_view Unparsed() const = 0;

  // The bytes of the message's body that have arrived.
  [[nodiscard]] virtual size_t BodyBytes() const = 0;
  virtual Message& message() = 0;
};

// The refusals of a message that is past a limit.
Error HeadTooLarge(size_t limit);
Error BodyTooLarge(size_t limit);

}  // namespace spillway::net
