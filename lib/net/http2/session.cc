#include "lib/net/http2/session.h"

#include <algorithm>
#include <array>
#include <utility>

#include "lib/net/resize/resize.h"

namespace spillway::net {
namespace {

// What a peer may send on one stream before it is told that any was taken. An image's tensor fits, so it goes
// in one flight. It also bounds what a stream buffers while its reader is behind.
constexpr uint32_t kStreamWindow = 1U << 20;
// The streams' own windows and the server's Buffers bound the bytes, so the connection's need not.
constexpr int32_t kConnectionWindow = 1 << 30;
// A connection reads into the small buffer until a read fills that. The large one is also the most that one
// frame or one write carries: it still fits in the processor's cache.
constexpr size_t kSmallBuffer = size_t{16} << 10;
constexpr size_t kLargeBuffer = size_t{256} << 10;
constexpr size_t kFrameHeadBytes = 9;
// A peer that resets streams faster than this is sent GOAWAY. The rate is far above nghttp2's default of 33,
// because a client resets each call whose deadline passes, and under overload that is most of them.
constexpr uint64_t kResetBurst = 10'000;
constexpr uint64_t kResetsPerSecond = 2000;
// Each review looks at every stream, so deadlines that fall closer together than this share one.
constexpr Seconds kReviewSpacing = 1ms;

std::string_view AsText(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// nghttp2 copies the field, and makes its name lower case.
nghttp2_nv AsField(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {.name = bytes(name), .value = bytes(value), .namelen = name.size(), .valuelen = value.size()};
}

bool IsPartOfStream(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA;
}

bool EndsStream(const nghttp2_frame& frame) { return (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0; }

}  // namespace

// nghttp2's callbacks. Each gets the Http2Session as its last argument.
struct Http2Session::Callbacks {
  static Http2Session& Of(void* self) { return *static_cast<Http2Session*>(self); }

  // Calls `note` with the stream, if it is open, and has that settled.
  static int With(void* self, int32_t id, const auto& note) {
    if (const auto found = Of(self).streams_.find(id); found != Of(self).streams_.end()) {
      note(*found->second);
      Of(self).Unsettle(*found->second);
    }
    return 0;
  }

  static int BeginHeaders(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    (Of(self).streams_[frame->hd.stream_id] = Of(self).NewStream())->id_ = frame->hd.stream_id;
    return 0;
  }

  static int Header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name,
                    size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/,
                    void* self) {
    return With(self, frame->hd.stream_id, [&](Http2Stream& stream) {
      stream.NoteField(AsText(name, name_size), AsText(value, value_size));
    });
  }

  static int Data(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* data, size_t size,
                  void* self) {
    nghttp2_session_consume_connection(session, size);
    return With(self, id, [&](Http2Stream& stream) { stream.NoteData(AsText(data, size)); });
  }

  static int FrameReceived(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    if (IsPartOfStream(*frame)) {
      return With(self, frame->hd.stream_id,
                  [&](Http2Stream& stream) { stream.NoteFrame(EndsStream(*frame)); });
    }
    Of(self).NoteControl(*frame);
    Of(self).wants_review_ = true;
    return 0;
  }

  static int FrameSent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    if (!IsPartOfStream(*frame)) return 0;
    return With(self, frame->hd.stream_id,
                [&](Http2Stream& stream) { stream.NoteFrameSent(EndsStream(*frame)); });
  }

  static int StreamClosed(nghttp2_session* /*session*/, int32_t id, uint32_t code, void* self) {
    With(self, id, [&](Http2Stream& stream) { stream.closed_with_ = code; });
    Of(self).streams_.erase(id);
    Of(self).wants_review_ = true;
    return 0;
  }

  static nghttp2_ssize Send(nghttp2_session* /*session*/, const uint8_t* data, size_t size, int /*flags*/,
                            void* self) {
    if (Of(self).output_.size() >= kLargeBuffer) return NGHTTP2_ERR_WOULDBLOCK;
    Of(self).output_ += AsText(data, size);
    return static_cast<nghttp2_ssize>(size);
  }

  // Says how much of a stream's body the next frame takes. SendData then copies it to the output or, if it is
  // large, writes it from where it is.
  static nghttp2_ssize MeasureData(nghttp2_session* session, int32_t id, uint8_t* /*buffer*/, size_t room,
                                   uint32_t* flags, nghttp2_data_source* source, void* self) {
    auto& stream = *static_cast<Http2Stream*>(source->ptr);
    const auto [bytes, is_last] = stream.Peek();
    if (bytes.empty() && !is_last) return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (!is_last || bytes.size() > room) return static_cast<nghttp2_ssize>(std::min(room, bytes.size()));
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (const Headers* trailers = stream.trailers()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      Of(self).ListFields({}, trailers->text());
      nghttp2_submit_trailer(session, id, Of(self).fields_.data(), Of(self).fields_.size());
    }
    return static_cast<nghttp2_ssize>(bytes.size());
  }

  static int SendData(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/, const uint8_t* head,
                      size_t size, nghttp2_data_source* source, void* self) {
    if (Of(self).output_.size() >= kLargeBuffer) return NGHTTP2_ERR_WOULDBLOCK;
    auto& stream = *static_cast<Http2Stream*>(source->ptr);
    std::string& output = Of(self).output_;
    output += AsText(head, kFrameHeadBytes);
    std::string_view data = stream.Peek().bytes.substr(0, size);
    if (size > kSmallBuffer) {
      std::string_view unwritten = output;
      Of(self).socket_->WriteNow(unwritten, data);
      output.erase(0, output.size() - unwritten.size());
    }
    output += data;
    stream.NoteDataSent(size);
    return 0;
  }

  static nghttp2_ssize FrameRoom(nghttp2_session* /*session*/, uint8_t /*type*/, int32_t /*id*/,
                                 int32_t /*connection_window*/, int32_t /*stream_window*/,
                                 uint32_t peers_limit, void* /*self*/) {
    return std::min<nghttp2_ssize>(peers_limit, kLargeBuffer);
  }

  static nghttp2_data_provider2 BodyOf(Http2Stream& stream) {
    return {.source = {.ptr = &stream}, .read_callback = MeasureData};
  }

  static const nghttp2_session_callbacks* All() {
    static const nghttp2_session_callbacks* const kAll = [] {
      nghttp2_session_callbacks* all = nullptr;
      nghttp2_session_callbacks_new(&all);
      nghttp2_session_callbacks_set_on_begin_headers_callback(all, BeginHeaders);
      nghttp2_session_callbacks_set_on_header_callback(all, Header);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(all, Data);
      nghttp2_session_callbacks_set_on_frame_recv_callback(all, FrameReceived);
      nghttp2_session_callbacks_set_on_frame_send_callback(all, FrameSent);
      nghttp2_session_callbacks_set_on_stream_close_callback(all, StreamClosed);
      nghttp2_session_callbacks_set_send_callback2(all, Send);
      nghttp2_session_callbacks_set_send_data_callback(all, SendData);
      nghttp2_session_callbacks_set_data_source_read_length_callback2(all, FrameRoom);
      return all;
    }();
    return kAll;
  }
};

Http2Session::Http2Session(EventLoop& loop, std::unique_ptr<Socket> socket, uint32_t max_streams)
    : heard_at_(loop.Now()), loop_(loop), socket_(std::move(socket)), timer_(loop, [this] { OnTimer(); }) {
  nghttp2_option* options = nullptr;
  nghttp2_option_new(&options);
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_stream_reset_rate_limit(options, kResetBurst, kResetsPerSecond);
  const bool is_server = max_streams > 0;
  (is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&session_, Callbacks::All(), this,
                                                                          options);
  nghttp2_option_del(options);

  const std::array<nghttp2_settings_entry, 4> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
       {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindow},
       {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kLargeBuffer}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
}

Http2Session::~Http2Session() {
  for (const auto& [id, stream] : streams_) stream->closed_with_ = NGHTTP2_CONNECT_ERROR;
  nghttp2_session_del(session_);
}

// Sending.

void Http2Session::ListFields(Fields first, std::string_view headers) {
  fields_.clear();
  for (const auto& [name, value] : first) {
    if (!value.empty()) fields_.push_back(AsField(name, value));
  }
  Headers::ForEachIn(
      headers, [&](const Headers::Field& field) { fields_.push_back(AsField(field.name, field.value)); });
}

void Http2Session::SendRequest(std::shared_ptr<Http2Stream> stream, Fields first, std::string_view headers) {
  ListFields(first, headers);
  const nghttp2_data_provider2 body = Callbacks::BodyOf(*stream);
  const int32_t id =
      nghttp2_submit_request2(session_, nullptr, fields_.data(), fields_.size(), &body, nullptr);
  stream->id_ = id;
  stream->closed_with_.reset();
  ReviewBy(stream->due());
  streams_[id] = std::move(stream);
  FlushSoon();
}

void Http2Session::SendAnswer(Http2Stream& stream, Fields first, std::string_view headers, bool has_body) {
  ListFields(first, headers);
  const nghttp2_data_provider2 body = Callbacks::BodyOf(stream);
  nghttp2_submit_response2(session_, stream.id(), fields_.data(), fields_.size(), has_body ? &body : nullptr);
  FlushSoon();
}

void Http2Session::SendMore(const Http2Stream& stream) {
  nghttp2_session_resume_data(session_, stream.id());
  FlushSoon();
}

void Http2Session::Reset(const Http2Stream& stream, uint32_t code) {
  nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, stream.id(), code);
  FlushSoon();
}

void Http2Session::Consume(const Http2Stream& stream, size_t bytes) {
  nghttp2_session_consume_stream(session_, stream.id(), bytes);
  if (nghttp2_session_want_write(session_) != 0) FlushSoon();
}

void Http2Session::FlushSoon() {
  if (is_closed_ || is_writing_ || std::exchange(flushes_soon_, true)) return;
  loop_.Post([self = shared_from_this()] {
    self->flushes_soon_ = false;
    self->Flush();
  });
}

void Http2Session::Flush() {
  while (!is_closed_ && !is_writing_) {
    output_.clear();
    if (nghttp2_session_send(session_) != 0) return Disconnect();
    if (output_.empty()) break;
    std::string_view unwritten = output_;
    std::string_view nothing;
    socket_->WriteNow(unwritten, nothing);
    is_writing_ = !unwritten.empty();
    if (is_writing_) socket_->Write(unwritten, "", shared_from_this());
  }
  if (!is_writing_ && output_.capacity() > 2 * kSmallBuffer) std::string().swap(output_);
  SettleAll();
  const bool is_over = nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0;
  if (is_over && !is_writing_) Disconnect();
}

void Http2Session::OnWritten(bool ok) {
  is_writing_ = false;
  ok ? Flush() : Disconnect();
}

// Receiving.

void Http2Session::OnRead(size_t bytes) {
  if (bytes == 0) Disconnect();
  if (!is_closed_) Receive(std::string_view(input_).substr(0, bytes));
}

void Http2Session::Receive(std::string_view bytes) {
  heard_at_ = loop_.Now();
  if (nghttp2_session_mem_recv2(session_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()) < 0)
    return Disconnect();
  SettleAll();
  if (is_closed_) return;
  if (nghttp2_session_want_write(session_) != 0 || nghttp2_session_want_read(session_) == 0) FlushSoon();

  if (const size_t size = bytes.size() >= kSmallBuffer ? kLargeBuffer : kSmallBuffer; size != input_.size()) {
    std::string().swap(input_);
    ResizeWithoutZeroing(input_, size);
  }
  socket_->Read(input_, shared_from_this());
}

void Http2Session::Unsettle(Http2Stream& stream) {
  if (!std::exchange(stream.is_unsettled_, true)) unsettled_.push_back(stream.shared_from_this());
}

void Http2Session::SettleAll() {
  if (std::exchange(is_settling_, true)) return;
  // A stream that closes the session adds the others to the list.
  for (size_t i = 0; i < unsettled_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const std::shared_ptr<Http2Stream> stream = std::move(unsettled_[i]);
    stream->is_unsettled_ = false;
    stream->Settle();
  }
  unsettled_.clear();
  is_settling_ = false;
  if (!is_closed_ && std::exchange(wants_review_, false)) ReviewBy(Review());
}

// Time.

void Http2Session::ReviewBy(TimePoint due) {
  if (due < timer_due_ && !is_closed_) timer_.FireAt(timer_due_ = due);
}

void Http2Session::OnTimer() {
  const auto self = shared_from_this();
  const TimePoint now = loop_.Now();
  std::vector<std::shared_ptr<Http2Stream>> overdue;
  for (const auto& [id, stream] : streams_) {
    if (stream->due() <= now) overdue.push_back(stream);
  }
  for (const std::shared_ptr<Http2Stream>& stream : overdue) {
    if (stream->due() <= now) stream->OnDue();
  }
  TimePoint next = is_closed_ ? kNever : Review();
  for (const auto& [id, stream] : streams_) next = std::min(next, stream->due());
  timer_due_ = kNever;
  ReviewBy(std::max<TimePoint>(next, now + kReviewSpacing));
}

void Http2Session::Disconnect() {
  if (std::exchange(is_closed_, true)) return;
  const auto self = shared_from_this();
  socket_->Close();
  timer_.Cancel();
  for (const auto& [id, stream] : std::exchange(streams_, {})) {
    stream->closed_with_ = NGHTTP2_CONNECT_ERROR;
    Unsettle(*stream);
  }
  OnClosed();
  SettleAll();
}

}  // namespace spillway::net
