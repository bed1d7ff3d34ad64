// Tells from a word's bytes that it is no piece of a byte-level vocabulary, as few words that reach a model
// are.
//
// It is a Bloom filter, small enough for the processor's cache, and it saves spelling the word and seeking it
// in the table of pieces.
#pragma once

#include "encode/model/pieces.h"

namespace tok {

class PieceFilter {
 public:
  PieceFilter() = default;
  explicit PieceFilter(const Pieces& pieces);

  // The word is not empty, and 8 bytes are read at least.
  static uint64_t hash_of(Bytes word) {
    const size_t shown = std::min<size_t>(word.size, 8);
    return hash_of_ends(load<uint64_t>(word.data) << (64 - 8 * shown),
                        load<uint64_t>(word.end() - shown) << (64 - 8 * shown), word.size);
  }
  void prefetch(uint64_t hash) const { __builtin_prefetch(&cells_[cell_of(hash)]); }
  bool may_have(uint64_t hash) const { return !(marks_of(hash) & ~cells_[cell_of(hash)]); }

 private:
  // `first` and `last` hold up to 8 bytes from each end of a word, in their high bytes.
  static uint64_t hash_of_ends(uint64_t first, uint64_t last, size_t size) {
    const uint64_t sum = (first ^ first >> 32) * 0xBF58476D1CE4E5B9 + (last ^ last >> 29) + size;
    return (sum ^ sum >> 32) * 0x9E3779B97F4A7C15;
  }
  size_t cell_of(uint64_t hash) const { return (hash >> 32) * cells_.size() >> 32; }
  static uint32_t marks_of(uint64_t hash) {
    return 1u << (hash >> 27 & 31) | 1u << (hash >> 22 & 31) | 1u << (hash >> 17 & 31);
  }

  std::vector<uint32_t> cells_{~uint32_t{0}};  // at first any word may be a piece
};

}  // namespace tok
