// Gopher's rules on what a document repeats: paragraphs, lines, and runs of words (Rae et al., 2021, table
// A1). Two things count as the same if their 64-bit hashes are.
#pragma once

#include "quality/rules.h"
#include "quality/words.h"

namespace tok::quality {

// Tells where each hash was first seen.
class FirstPlaces {
 public:
  void reset(size_t most_hashes);
  // Returns the place that first came with this hash. Places count from 0, below `most_hashes`.
  uint32_t first_of(uint64_t hash, uint32_t place);

 private:
  Buffer<uint32_t> slots_;   // a place plus 1, or 0
  Buffer<uint64_t> hashes_;  // by place
  int shift_ = 0;
};

// The later copies among some parts of a text.
struct Copies {
  size_t count = 0, characters = 0;
};

// One thread's room for finding repeats.
class Repeats {
 public:
  Copies copies_among(View<Bytes> parts);
  // `length` is that of the text, in characters.
  void judge_lines(Bytes text, size_t length, Trial& trial);
  void judge_ngrams(View<Word> words, size_t length, Trial& trial);

 private:
  struct Ngram {
    uint32_t start;  // its first word
    uint32_t first;  // the first equal one among ngrams_
  };

  size_t bound_on_top(View<Word> words);
  size_t bound_on_duplicates(View<Word> words);
  void lengthen(View<Word> words, size_t n);
  size_t top_characters(View<Word> words, size_t n) const;
  size_t duplicate_characters(View<Word> words, size_t n);

  FirstPlaces places_;
  Buffer<Bytes> parts_;
  Buffer<Ngram> ngrams_;     // in the text's order
  Buffer<uint32_t> counts_;  // by Ngram::first
  Buffer<uint8_t> seen_;     // likewise
  Buffer<uint64_t> sketch_;
};

}  // namespace tok::quality
