#include "cli/allocator.h"

#include <mimalloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<bool> uses_mimalloc = false;

}  // namespace

void spillway::UseFastAllocator() { uses_mimalloc = true; }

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
