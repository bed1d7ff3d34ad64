// A vocabulary as a list of pieces alone, which is how tiktoken reads one: any two neighbours that spell a
// piece may merge, and the earliest piece goes first, from the left.
//
// Under that rule a piece always arises from the same two parts, since nothing outside it has touched them.
// So one merge for each piece says the same in the form that `tokenizers` reads.
#pragma once

#include "learn/tally.h"

namespace tok::bpe {

class Ranks {
 public:
  static constexpr uint32_t kNone = -1;

  // Room for merging to work in. Each thread has its own.
  struct Scratch {
    struct Token {
      uint32_t start, end, before, after, rank_with_next;
    };
    std::vector<Token> tokens;
    std::vector<std::pair<uint32_t, uint32_t>> heap;
  };

  // The piece's rank, which for a new one is the last.
  uint32_t add(Bytes piece) { return pieces_.index_of(piece); }
  uint32_t find(Bytes piece) const { return pieces_.number_of(piece) - 1; }
  Bytes operator[](uint32_t rank) const { return pieces_.words[rank]; }
  size_t size() const { return pieces_.size(); }

  // `ends` divides `word` into tokens. Merges them, until no more can be or only `fewest` are left.
  void merge(Bytes word, std::vector<uint32_t>& ends, size_t fewest, Scratch& scratch) const;

  // The length of the first of the two parts that merge into a piece; 0 if merging never reaches it.
  uint32_t first_part(Bytes piece, Scratch& scratch) const;

 private:
  Tally pieces_;
};

}  // namespace tok::bpe
