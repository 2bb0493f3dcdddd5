#include "lib/net/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

namespace spillway::net {
namespace {

constexpr int kWriteGzip = MAX_WBITS + 16;
constexpr int kReadGzipOrZlib = MAX_WBITS + 32;

z_stream Reading(std::string_view input) {
  return {.next_in = reinterpret_cast<const Bytef*>(input.data()),
          .avail_in = static_cast<uInt>(input.size())};
}

void WriteTo(z_stream& stream, std::string& output, size_t offset) {
  stream.next_out = reinterpret_cast<Bytef*>(output.data() + offset);
  stream.avail_out = static_cast<uInt>(output.size() - offset);
}

}  // namespace

Result<std::string> Inflate(std::string_view compressed, size_t max_bytes) {
  z_stream stream = Reading(compressed);
  inflateInit2(&stream, kReadGzipOrZlib);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> release(&stream, inflateEnd);

  std::string bytes;
  size_t filled = 0;
  while (true) {
    if (filled == bytes.size()) bytes.resize(std::min(max_bytes + 1, (filled * 2) + compressed.size() + 1));
    WriteTo(stream, bytes, filled);
    const int outcome = inflate(&stream, Z_NO_FLUSH);
    filled = bytes.size() - stream.avail_out;
    if (filled > max_bytes) {
      return Error{.message = std::format("the body is larger than {} bytes once decompressed", max_bytes),
                   .code = 413};
    }
    if (outcome == Z_STREAM_END && stream.avail_in == 0) break;
    if (outcome == Z_STREAM_END) {
      inflateReset(&stream);  // A gzip file may have several members.
    } else if (outcome != Z_OK) {
      return Error{.message = "the body is not compressed as Content-Encoding says", .code = 400};
    }
  }
  bytes.resize(filled);
  return bytes;
}

std::string Gzip(std::string_view bytes) {
  z_stream stream = Reading(bytes);
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWriteGzip, MAX_MEM_LEVEL - 1, Z_DEFAULT_STRATEGY);
  std::string compressed(deflateBound(&stream, bytes.size()), '\0');
  WriteTo(stream, compressed, 0);
  deflate(&stream, Z_FINISH);
  compressed.resize(stream.total_out);
  deflateEnd(&stream);
  return compressed;
}

}  // namespace spillway::net
