// Flat memory: a view of someone else's, and a growable array that is handed to numpy without a copy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored files and word keys are little-endian");

namespace tok {

template <class T>
struct View {
  const T* data = nullptr;
  size_t size = 0;
  const T& operator[](size_t i) const { return data[i]; }
  const T* begin() const { return data; }
  const T* end() const { return data + size; }
};

// Unlike std::vector it leaves new room untouched, so hot loops may write past size() and then advance.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) { advance_to(room(size) + size); }
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  // The end of the contents, with room for `count` more behind it.
  T* room(size_t count) {
    if (size_ + count >= capacity_) {
      const size_t capacity = std::max(size_ + count + 1, capacity_ + capacity_ / 2);
      void* grown = std::realloc(data_, capacity * sizeof(T));
      if (!grown) throw std::bad_alloc();
      data_ = static_cast<T*>(grown);
      capacity_ = capacity;
    }
    return data_ + size_;
  }
  void advance_to(const T* end) { size_ = end - data_; }
  void truncate(size_t size) { size_ = size; }
  void push(T value) {
    *room(1) = value;
    ++size_;
  }
  void append(const T* values, size_t count) {
    if (count) std::memcpy(room(count), values, count * sizeof(T));
    size_ += count;
  }
  // The caller frees the result.
  T* release() {
    room(0);
    size_ = capacity_ = 0;
    return std::exchange(data_, nullptr);
  }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T& operator[](size_t i) const { return data_[i]; }
  View<T> view() const { return {data_, size_}; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0, capacity_ = 0;
};

// How many bytes too many copy_short may read and write.
constexpr size_t kOverrunBytes = 64;

// Copies 64 bytes at a time, with no call. Returns the end of the copy.
template <class T>
T* copy_short(View<T> values, T* out) {
  constexpr size_t kStep = kOverrunBytes / sizeof(T);
  std::memcpy(out, values.data, kOverrunBytes);
  for (size_t i = kStep; i < values.size; i += kStep) std::memcpy(out + i, values.data + i, kOverrunBytes);
  return out + values.size;
}

template <class T>
void append_short(Buffer<T>& buffer, View<T> values) {
  buffer.advance_to(copy_short(values, buffer.room(values.size + kOverrunBytes / sizeof(T))));
}

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace tok
