// Has `new` and `delete` use mimalloc. It makes the gateway 3 to 25% faster than glibc's allocator does, and
// returns freed memory to the kernel unasked.

#include <mimalloc-new-delete.h>
