#pragma once

#include <nghttp2/nghttp2.h>

#include <unordered_map>
#include <vector>

#include "lib/net/http_message.h"
#include "lib/net/socket.h"

// What both ends of an HTTP/2 connection share. nghttp2 does the framing, header compression, flow control
// and the protocol's checks.

namespace spillway::net {

class Http2Session;

// One call on a session. The methods that start with Note run inside nghttp2, so they only record. Settle
// follows outside it, and may do anything.
class Http2Stream : public std::enable_shared_from_this<Http2Stream> {
 public:
  // The bytes that are ready to be sent.
  struct Unsent {
    std::string_view bytes;
    bool is_last = false;
  };

  virtual ~Http2Stream() = default;

  virtual void NoteField(std::string_view name, std::string_view value) = 0;
  virtual void NoteData(std::string_view piece) = 0;
  // A head, or trailers, or a frame of data has ended.
  virtual void NoteFrame(bool is_last) = 0;
  virtual void NoteFrameSent(bool is_last) = 0;
  virtual void Settle() = 0;

  // The bytes stay as they are until NoteDataSent has taken them.
  virtual Unsent Peek() = 0;
  virtual void NoteDataSent(size_t bytes) = 0;
  // What follows the last bytes.
  [[nodiscard]] virtual const Headers* trailers() const { return nullptr; }

  // When OnDue is to be called. After bringing it forward, call Http2Session::ReviewBy.
  [[nodiscard]] virtual TimePoint due() const = 0;
  virtual void OnDue() = 0;

  [[nodiscard]] int32_t id() const { return id_; }
  // HTTP/2's error code, once the stream or its session has closed.
  [[nodiscard]] const std::optional<uint32_t>& closed_with() const { return closed_with_; }

 private:
  friend class Http2Session;

  int32_t id_ = 0;
  std::optional<uint32_t> closed_with_;
  bool is_unsettled_ = false;
};

// A read is always pending, and keeps the session alive until it closes.
class Http2Session : public Socket::Owner, public std::enable_shared_from_this<Http2Session> {
 public:
  using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session() override;

  // Each of these sends once the callbacks that are already due have run, so that many calls share a write.
  // `first` goes before `headers`. Fields with empty values are left out of it.
  void SendRequest(std::shared_ptr<Http2Stream> stream, Fields first, std::string_view headers);
  void SendAnswer(Http2Stream& stream, Fields first, std::string_view headers, bool has_body);
  // Has Peek asked again, after it had nothing.
  void SendMore(const Http2Stream& stream);
  void Reset(const Http2Stream& stream, uint32_t code);
  // Lets the peer send `bytes` more on `stream`.
  void Consume(const Http2Stream& stream, size_t bytes);

  void ReviewBy(TimePoint due);
  // Closes the socket, and all streams with it.
  void Disconnect();

  [[nodiscard]] EventLoop& loop() const { return loop_; }
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 protected:
  // `max_streams` is what the peer may open. It is zero for a client.
  Http2Session(EventLoop& loop, std::unique_ptr<Socket> socket, uint32_t max_streams);

  // Takes in `bytes`, and reads on. The first call starts the session.
  void Receive(std::string_view bytes);
  void FlushSoon();

  nghttp2_session* session_ = nullptr;
  std::unordered_map<int32_t, std::shared_ptr<Http2Stream>> streams_;  // The open ones.
  TimePoint heard_at_;                                                 // When bytes last came.

 private:
  struct Callbacks;

  // Makes the stream for a request that the peer starts. Like NoteControl, it runs inside nghttp2.
  virtual std::shared_ptr<Http2Stream> NewStream() { return nullptr; }
  virtual void NoteControl(const nghttp2_frame& /*frame*/) {}
  // Called after the streams have settled, when any has closed or a control frame has come, and when the time
  // that it last returned has passed.
  virtual TimePoint Review() = 0;
  virtual void OnClosed() = 0;

  void OnRead(size_t bytes) override;
  void OnWritten(bool ok) override;
  void Flush();
  void Unsettle(Http2Stream& stream);
  void SettleAll();
  void OnTimer();
  void ListFields(Fields first, std::string_view headers);

  EventLoop& loop_;
  std::unique_ptr<Socket> socket_;
  Timer timer_;
  TimePoint timer_due_ = kNever;
  std::string input_;
  std::string output_;
  std::vector<nghttp2_nv> fields_;
  std::vector<std::shared_ptr<Http2Stream>> unsettled_;
  bool wants_review_ = true;
  bool is_settling_ = false;
  bool flushes_soon_ = false;
  bool is_writing_ = false;
  bool is_closed_ = false;
};

}  // namespace spillway::net
