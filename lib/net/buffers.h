#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace spillway::net {

// The bytes that one process keeps of requests and answers, and the limit on them.
struct Buffers {
  size_t limit = 0;
  size_t used = 0;
  // Is asked to free `missing` bytes for a hold that wants `size` in all. It may free none.
  std::function<void(size_t missing, size_t size)> reclaim;
};

// Some of those bytes, until it is destroyed.
class Hold {
 public:
  explicit Hold(std::shared_ptr<Buffers> buffers) : buffers_(std::move(buffers)) {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { Set(0); }

  // Whether it could have `size` bytes, once what can be reclaimed has been. Large holds leave the last
  // part of the limit to small ones.
  [[nodiscard]] bool MakeRoom(size_t size) const;
  // Holds `size` bytes, or returns false and stays as it is.
  [[nodiscard]] bool TrySet(size_t size);
  // Holds `size` bytes whatever the limit, for bytes that exist already.
  void Set(size_t size);

  [[nodiscard]] size_t size() const { return size_; }

 private:
  [[nodiscard]] size_t Missing(size_t size) const;

  std::shared_ptr<Buffers> buffers_;
  size_t size_ = 0;
};

}  // namespace spillway::net
