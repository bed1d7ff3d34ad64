// What turns words into ids: WordPiece, BPE or Unigram.
#pragma once

#include <memory>

#include "encode/model/pieces.h"

namespace tok {

// Where a model keeps its buffers from one call to the next. Each thread has its own.
class Workspace {
 public:
  template <class T>
  T& get() {
    if (!held_) held_ = std::make_shared<T>();
    return *static_cast<T*>(held_.get());
  }

 private:
  std::shared_ptr<void> held_;
};

// Immutable, and shared by all threads.
class Model {
 public:
  static constexpr size_t kReadAhead = 64;  // bytes behind a word that may be read

  virtual ~Model() = default;

  // Appends the ids of each word, and after each pushes ids.size() to `ends`. Words are valid UTF-8, and not
  // empty. They come many at a time, so that their waits for memory can overlap.
  virtual void encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                          Workspace& workspace) const = 0;
};

}  // namespace tok
