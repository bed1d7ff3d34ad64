// A model's pieces, spelled as in its file, with their ids and a table that finds them by their text.
#pragma once

#include <vector>

#include "base/pages.h"
#include "text/texts.h"

namespace tok {

constexpr uint32_t kNoId = ~uint32_t{0};
constexpr uint32_t kMetaspaceCode = 0x2581;  // "▁", which the stream holds as a space

// Immutable. In the order of the file; of equal pieces, the last is the one that is found.
class Pieces {
 public:
  // From {"piece": id, ...}, or from Unigram's [["piece", score], ...].
  explicit Pieces(Bytes json);

  size_t size() const { return entries_.size(); }
  size_t distinct() const { return distinct_; }
  size_t id_limit() const { return id_limit_; }
  size_t longest() const { return longest_; }
  const std::vector<double>& scores() const { return scores_; }

  Bytes operator[](size_t index) const {
    return {text_.data() + entries_[index].start, entries_[index].size};
  }
  uint32_t id(size_t index) const { return entries_[index].id; }

  // The id, or kNoId.
  uint32_t find(std::string_view piece) const;

  // The same in two steps, so that many can wait for memory at once. Up to 8 bytes behind the piece are read.
  uint64_t prefetch(Bytes piece) const {
    const uint64_t hash = hash_of(piece);
    __builtin_prefetch(&slots_[hash >> shift_]);
    return hash;
  }
  uint32_t find_padded(Bytes piece, uint64_t hash) const { return slots_[slot_of(piece, hash)].id; }

 private:
  struct Entry {
    uint32_t start, size, id;
  };
  // Up to seven bytes are their own key, beside their number. A longer piece has its hash and size, and is
  // compared.
  struct Slot {
    uint64_t key = 0;
    uint32_t start = 0, id = kNoId;
  };

  static uint64_t short_key(Bytes piece) {
    return (load<uint64_t>(piece.data) & ((uint64_t{1} << 8 * piece.size) - 1)) | uint64_t{piece.size} << 56;
  }
  static uint64_t hash_of(Bytes piece);
  size_t slot_of(Bytes piece, uint64_t hash) const;
  static uint64_t key_of(Bytes piece, uint64_t hash) {
    return piece.size < 8 ? short_key(piece) : (hash << 32 | piece.size) | uint64_t{1} << 63;
  }

  Buffer<uint8_t> text_;
  std::vector<Entry> entries_;
  std::vector<double> scores_;
  LargeVector<Slot> slots_;
  int shift_ = 63;
  size_t distinct_ = 0, id_limit_ = 0, longest_ = 0;
};

// The ids of "<0x00>" to "<0xFF>", or kNoId.
std::vector<uint32_t> byte_pieces(const Pieces& pieces);

}  // namespace tok
