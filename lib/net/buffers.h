#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

namespace spillway::net {

// Counts the bytes of requests and answers that one process keeps in memory, against a limit.
struct Buffers {
  size_t limit = 0;
  std::shared_ptr<std::atomic<size_t>> count =
      std::make_shared<std::atomic<size_t>>();  // Threads may share one.
  // Called to free `missing` bytes for a Hold that wants `size` bytes in all. It may free none.
  std::function<void(size_t missing, size_t size)> reclaim;

  [[nodiscard]] size_t used() const { return count->load(std::memory_order_relaxed); }
};

// A reservation of bytes in a Buffers, released on destruction.
class Hold {
 public:
  explicit Hold(std::shared_ptr<Buffers> buffers) : buffers_(std::move(buffers)) {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { Set(0); }

  // Reclaims bytes if necessary, and returns whether this hold could then grow to `size`. Large holds may not
  // use the last part of the limit, which is kept for small ones.
  [[nodiscard]] bool MakeRoom(size_t size) const;
  // Holds `size` bytes, or returns false and stays as it is.
  [[nodiscard]] bool TrySet(size_t size);
  // Holds `size` bytes whatever the limit, for bytes that exist already.
  void Set(size_t size);

  // Counts the bytes against `buffers` from now on, or returns false and stays as it is if they do not fit
  // there.
  [[nodiscard]] bool MoveTo(std::shared_ptr<Buffers> buffers);

  [[nodiscard]] bool IsIn(const Buffers& buffers) const { return buffers_.get() == &buffers; }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  [[nodiscard]] size_t Missing(size_t size) const;

  std::shared_ptr<Buffers> buffers_;
  size_t size_ = 0;
};

}  // namespace spillway::net
