// Counting the words of one block where the splitter's words are chunks. Each thread has one.
//
// Such words are stretches of the block itself, with nothing to normalize. So nothing is worth remembering
// from one block to the next, and a table of one block's words is small enough to stay in the processor's
// cache.
#pragma once

#include "encode/split/splitter.h"
#include "learn/tally.h"

namespace tok {

class ChunkCounter {
 public:
  explicit ChunkCounter(const Splitter& splitter);

  // In order of first appearance.
  Words count(Stream stream);

 private:
  // Up to 15 bytes are their own key; a longer stretch's is its hash.
  struct Key {
    uint64_t low, high;
    bool operator==(const Key& other) const { return !((low ^ other.low) | (high ^ other.high)); }
  };
  // A stretch of the block.
  struct Stretch {
    Key key;
    uint32_t hash, start, size, document;
  };
  struct Entry {
    Key key;
    uint32_t start, count, documents, last_document;
  };

  static uint32_t hash_of(Key key);
  Stretch stretch(size_t start, size_t size, uint32_t document) const;
  void count_chunks(View<Stretch> chunks);
  void count_carefully(const Stretch& chunk);
  uint32_t& slot_of(const Stretch& word);
  static void tick(Entry& entry, uint32_t document);
  void double_table();
  Words take_words();

  std::unique_ptr<Splitter> splitter_;
  std::vector<Bytes> words_;  // of one chunk
  const uint8_t* text_ = nullptr;
  // In order of first appearance, so the common words lie together. The first matches no word.
  LargeVector<Entry> entries_ = LargeVector<Entry>(1);
  std::vector<uint32_t> sizes_ = {0};                          // by entry
  LargeVector<uint32_t> table_ = LargeVector<uint32_t>(1024);  // indices of entries; 0 marks a free slot
};

}  // namespace tok
