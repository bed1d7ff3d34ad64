// Counting the words of one block where the splitter normalizes them. That is dear, so the encoder's cache
// remembers each chunk's words. Each thread has a Counter.
#pragma once

#include "encode/word_cache.h"
#include "learn/tally.h"

namespace tok {

class Counter {
 public:
  Counter(const Splitter& splitter, size_t max_characters)
      : splitter_(splitter.clone()), max_characters_(max_characters) {}

  // In order of first appearance. Words over the length limit are only counted, into `too_long`.
  Words count(Stream stream, int64_t& too_long);

 private:
  struct Seen {
    uint32_t count, documents, last_document;
  };
  uint32_t id_of(Bytes word);

  std::unique_ptr<Splitter> splitter_;
  WordCache<uint32_t> cache_;  // its ids are indices in known_, plus one; 0 is any other token
  size_t max_characters_;
  Tally known_;
  std::vector<Seen> seen_;
  std::vector<Bytes> words_;  // of one chunk
};

}  // namespace tok
