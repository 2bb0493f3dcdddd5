#pragma once

namespace spillway {

// Has `new` use mimalloc from now on. That makes a gateway 3 to 25% faster than glibc's allocator does. The
// operator does without, since with its many workers it would take a third more memory.
void UseFastAllocator();

}  // namespace spillway
