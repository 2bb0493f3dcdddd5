#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "lib/api/result.h"

namespace spillway {

// A file or pipe as UTF-8, a block at a time. It may be packed with gzip, and is UTF-16 if it begins with
// that byte-order mark. Errors do not name the file.
class DecodedFile {
 public:
  static Result<DecodedFile> Open(const std::filesystem::path& path);

  // The next block, which is empty only at the end.
  Result<std::string> Read();

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  explicit DecodedFile(Handle file) : file_(std::move(file)) {}

  Result<std::string> Unpack();
  Result<std::string> Decode();

  Handle file_;
  Handle utf16_{nullptr, nullptr};  // The converter, if the file needs one.
  std::string undecoded_;
  bool has_begun_ = false;
};

}  // namespace spillway
