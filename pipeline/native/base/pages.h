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

// An array of zeros that costs nothing until it is written to.
template <class T>
class Pages {
 public:
  Pages() = default;
  explicit Pages(size_t size) : data_(PageAllocator<T>().allocate(size)), size_(size) {}
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pages() {
    if (data_) PageAllocator<T>().deallocate(data_, size_);
  }

  T* data() const { return data_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

// AddressSanitizer guards only what comes from the usual allocator.
template <class T>
#ifdef TOK_SANITIZE
using LargeVector = std::vector<T>;
#else
using LargeVector = std::vector<T, PageAllocator<T> >;
#endif

}  // namespace tok
