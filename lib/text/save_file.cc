#include "lib/text/save_file.h"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

namespace spillway {
namespace {

namespace fs = std::filesystem;

Error CannotWrite(const fs::path& path, int code) {
  return Fail("cannot write {}: {}", path.string(), std::generic_category().message(code));
}

bool IsSpecial(const fs::path& path) { return fs::exists(path) && !fs::is_regular_file(path); }

bool Write(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  return !file.fail();
}

}  // namespace

Result<> SaveFile(const fs::path& path, std::string_view contents) {
  if (IsSpecial(path)) return Write(path, contents) ? Result<>() : CannotWrite(path, errno);
  const fs::path target = fs::weakly_canonical(path);
  const fs::path draft = std::format("{}.{}.tmp", target.string(), getpid());
  std::error_code error;
  if (Write(draft, contents)) {
    fs::rename(draft, target, error);
  } else {
    error.assign(errno, std::generic_category());
  }
  if (!error) return {};
  const Error failure = CannotWrite(path, error.value());
  fs::remove(draft, error);
  return failure;
}

Result<> CheckWritable(const fs::path& path) {
  if (fs::is_directory(path)) return CannotWrite(path, EISDIR);
  const fs::path needed = IsSpecial(path) ? path : fs::weakly_canonical(fs::absolute(path)).parent_path();
  return access(needed.c_str(), W_OK) == 0 ? Result<>() : CannotWrite(path, errno);
}

}  // namespace spillway
