// Counting the words of one block where a pattern splits the text. Each thread has one.
//
// Such words are stretches of the block itself, with nothing to normalize. So nothing is worth remembering
// from one block to the next, and a table of one block's words is small enough to stay in the processor's
// cache.
#pragma once

#include "encode/split/pattern.h"
#include "learn/tally.h"

namespace tok {

class PatternCounter {
 public:
  explicit PatternCounter(Pattern pattern) : pattern_(pattern) {}

  // In order of first appearance.
  Words count(const Texts& texts);

 private:
  // A stretch of the block. Up to 15 bytes are their own key; a longer one's is its hash.
  struct Stretch {
    uint64_t low, high;
    uint32_t start, size;
  };
  struct alignas(32) Slot {
    uint64_t low, high;
    uint32_t start, count, documents, last_document;  // a count of 0 marks a free slot
  };

  Stretch stretch(size_t start, size_t size) const;
  size_t home_of(uint64_t low, uint64_t high) const;
  Slot& slot_of(const Stretch& word);
  void tick(Slot& slot);
  void count_new_chunk(const Stretch& chunk);
  void double_table();

  Pattern pattern_;
  const uint8_t* text_ = nullptr;
  uint32_t document_ = 0;
  int table_bits_ = 10;
  LargeVector<Slot> table_ = LargeVector<Slot>(size_t{1} << table_bits_);
  struct Seen {
    uint32_t slot, size;
  };
  std::vector<Seen> seen_;
};

}  // namespace tok
