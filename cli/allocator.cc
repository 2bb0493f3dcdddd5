#include "cli/allocator.h"

#include <mimalloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

// How long freed memory is kept before the kernel gets it back. At mimalloc's default of a second, a gateway
// with many large bodies spends a third of its time on having the same pages cleared again. The pod's request
// covers the peak either way.
constexpr int kKeepFreedMs = 30'000;

std::atomic<bool> uses_mimalloc = false;

}  // namespace

void spillway::UseFastAllocator() {
  mi_option_set(mi_option_purge_delay, kKeepFreedMs);
  uses_mimalloc = true;
}

// The standard library's other forms of `new` and `delete` call these, but for the aligned ones.

void* operator new(size_t size) {
  void* const memory = uses_mimalloc.load(std::memory_order_relaxed) ? mi_malloc(size) : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  mi_is_in_heap_region(memory) ? mi_free(memory) : std::free(memory);
}

void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }
