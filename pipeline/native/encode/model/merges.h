// BPE's list of merges, and applying it: always the pair of the lowest rank, and of those the leftmost.
#pragma once

#include <vector>

#include "base/pages.h"
#include "text/texts.h"

namespace tok {

class Merges {
 public:
  struct Merge {
    uint32_t left, right, merged;
  };
  static constexpr int kIdBits = 21, kRankBits = 22;
  static constexpr uint32_t kIdLimit = (1 << kIdBits) - 1;  // itself stands beyond the ends of a word

  // Words that are being merged together. Their symbols are linked in lists, between places that hold
  // kIdLimit.
  class Batch {
   public:
    static constexpr size_t kLongestWord = 254;

    void clear() {
      ids_.truncate(0);
      words_.truncate(0);
    }
    // A word's symbols are appended to this, and then it is ended.
    Buffer<uint32_t>& start_word() {
      start_ = ids_.size();
      ids_.push(kIdLimit);
      return ids_;
    }
    void end_word(const Merges& merges);
    // After `apply`.
    void append_word(size_t index, Buffer<uint32_t>& ids) const;

   private:
    friend class Merges;
    struct Word {
      uint32_t start, places;  // a multiple of 8, with those at its ends
      uint32_t count;
      uint32_t best, before;  // the key of the merge under way, and the place to its left
      uint64_t pairs[2];      // the two pairs that it made
    };
    Buffer<uint32_t> ids_, keys_;
    Buffer<uint8_t> next_, previous_;
    Buffer<Word> words_, active_;
    size_t start_ = 0;
  };

  // In the order of their ranks. Of two for one pair, the last counts. Words start out mostly as the 256 ids
  // from `first_symbol` on.
  Merges(const std::vector<Merge>& merges, uint32_t first_symbol);

  void apply(Batch& batch) const;

 private:
  static constexpr uint32_t kNoRank = (1 << kRankBits) - 1;
  static constexpr uint64_t kEmpty = ~uint64_t{0};
  struct Token {
    uint32_t id, end;  // the end counts symbols
  };

  // A cuckoo table: a pair is in one of two cells, so a lookup has no branch to mispredict.
  static uint64_t pair_of(uint64_t left, uint64_t right) { return left << kIdBits | right; }
  size_t cell_of(uint64_t pair, int way) const {
    return (pair * multipliers_[way] >> 32) * cell_count_ >> 32;
  }
  void prefetch(uint64_t pair) const {
    __builtin_prefetch(&cells_[cell_of(pair, 0)]);
    __builtin_prefetch(&cells_[cell_of(pair, 1)]);
  }
  uint32_t rank_of(uint64_t pair) const {
    const uint64_t key = pair << kRankBits;
    return std::min({cells_[cell_of(pair, 0)] ^ key, cells_[cell_of(pair, 1)] ^ key, uint64_t{kNoRank}});
  }
  bool insert(uint64_t pair, uint32_t rank);

  void rank_symbols(Batch& batch) const;
  size_t apply_long(uint32_t* symbols, size_t count) const;
  bool apply_in_windows(View<uint32_t> symbols, size_t window, std::vector<uint32_t>& ids) const;
  std::vector<Token> apply_with_heap(View<uint32_t> symbols) const;

  LargeVector<uint64_t> cells_;  // a pair, then its rank
  uint64_t cell_count_, multipliers_[2];
  uint32_t first_symbol_;
  std::vector<uint32_t> symbol_ranks_;  // of each pair of the 256 first symbols
  std::vector<uint32_t> merged_;        // by rank
};

}  // namespace tok
