// From counted words to the pieces and merges of a byte-level BPE vocabulary, or to more for an old one.
#pragma once

#include "learn/bpe/old_vocab.h"

namespace tok::bpe {

// What learn() needs for each word and each of its bytes, at the most.
constexpr Tally::Price kPrice{80, 40};
constexpr size_t kMostPieces = kNoSymbol;
constexpr size_t kLongestPiece = 256;

struct Learned {
  // The pieces by id: the 256 bytes, those that were merged, and then the words that were only taken whole.
  // With an old vocabulary, only those that were merged.
  Buffer<uint8_t> text;
  Buffer<int64_t> ends;
  Buffer<int64_t> first_parts;  // by id, as Ranks::first_part gives it
  Buffer<int64_t> savings;      // in tokens, by merge
  int64_t unused = 0;  // with no old vocabulary, the pieces of two bytes or more that are in no word's tokens
};

// Up to `size` new pieces, none of them among `forbidden`. Words seen less than `min_count` times teach
// nothing. The result is the same for any number of threads.
Learned learn(const Words& words, size_t size, int64_t min_count, const Tally& forbidden, size_t threads,
              const OldVocab* old = nullptr);

}  // namespace tok::bpe
