// Large tables that are read at random. On huge pages they miss the TLB far less, which is dear in a VM.
#pragma once

#include <sys/mman.h>

#include <new>
#include <vector>

namespace tok {

template <class T>
struct PageAllocator {
  using value_type = T;
  PageAllocator() = default;
  template <class U>
  PageAllocator(const PageAllocator<U>&) {}

  T* allocate(size_t count) {
    void* memory = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(memory, count * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_t count) { munmap(memory, count * sizeof(T)); }
  bool operator==(const PageAllocator&) const { return true; }
  bool operator!=(const PageAllocator&) const { return false; }
};

// AddressSanitizer guards only what comes from the usual allocator.
template <class T>
#ifdef TOK_SANITIZE
using LargeVector = std::vector<T>;
#else
using LargeVector = std::vector<T, PageAllocator<T> >;
#endif

}  // namespace tok
