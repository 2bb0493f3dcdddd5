#include "lib/text/decoded_file.h"

#include <iconv.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace spillway {
namespace {

constexpr unsigned kBlockBytes = 1U << 16;

Error SystemError() { return {std::generic_category().message(errno)}; }

}  // namespace

Result<DecodedFile> DecodedFile::Open(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    return Fail("is a folder, not a file");
  // zlib passes on a file that is not packed as it is.
  Handle file(gzopen(path.c_str(), "rbe"), [](void* open) { gzclose(static_cast<gzFile>(open)); });
  if (!file) return SystemError();
  return DecodedFile(std::move(file));
}

Result<std::string> DecodedFile::Read() {
  for (;;) {
    Result<std::string> bytes = Unpack();
    if (!bytes.ok()) return bytes;
    if (!std::exchange(has_begun_, true) &&
        (bytes->starts_with("\xFF\xFE") || bytes->starts_with("\xFE\xFF")))
      utf16_ = Handle(iconv_open("UTF-8", "UTF-16"), [](void* converter) { iconv_close(converter); });
    if (!utf16_) return bytes;
    if (bytes->empty()) return undecoded_.empty() ? bytes : Fail("ends in the middle of a UTF-16 character");
    undecoded_ += *bytes;
    if (Result<std::string> text = Decode(); !text.ok() || !text->empty()) return text;
  }
}

Result<std::string> DecodedFile::Unpack() {
  auto* const file = static_cast<gzFile>(file_.get());
  std::string bytes(kBlockBytes, '\0');
  const int size = gzread(file, bytes.data(), kBlockBytes);
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO) return SystemError();
  if (status != Z_OK) return Fail("is packed with gzip, and is damaged or cut short");
  bytes.resize(size);
  return bytes;
}

// A character that the block's end has cut in two stays in `undecoded_`.
Result<std::string> DecodedFile::Decode() {
  std::string text(2 * undecoded_.size(), '\0');
  char* from = undecoded_.data();
  char* to = text.data();
  size_t unread = undecoded_.size();
  size_t room = text.size();
  if (iconv(utf16_.get(), &from, &unread, &to, &room) == static_cast<size_t>(-1) && errno != EINVAL)
    return Fail("begins as UTF-16, but goes on as something else");
  undecoded_.erase(0, undecoded_.size() - unread);
  text.resize(text.size() - room);
  return text;
}

}  // namespace spillway
