// Ids to text, for a byte-level vocabulary: each id stands for a few bytes, and a text is those end to end.
#pragma once

#include <string>
#include <vector>

#include "encode/model/pieces.h"

namespace tok {

// Immutable, and shared by all threads.
class PieceBytes {
 public:
  struct Added {
    uint32_t id;
    std::string bytes;
    bool is_special;
  };

  // `size` is one more than the largest id. An added token overrules the model's piece of the same id.
  PieceBytes(const Pieces& pieces, const std::vector<Added>& added, size_t size);

  size_t size() const { return size_; }

  // Each id must be less than size(). The result need not be UTF-8.
  Buffer<uint8_t> join(View<uint32_t> ids, bool skip_special) const;

 private:
  static constexpr size_t kCopied = 16;  // so many bytes are copied for a short piece, whatever its size
  struct Entry {
    uint32_t start;
    uint32_t size : 31, is_special : 1;
  };

  void set(uint32_t id, const uint8_t* end, bool is_special);

  size_t size_;
  Pages<Entry> entries_;  // by id
  Buffer<uint8_t> bytes_;
};

}  // namespace tok
