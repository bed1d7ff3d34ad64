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

  // Words that are being merged together.
  class Batch {
   public:
    void clear() {
      ids_.truncate(0);
      words_.truncate(0);
      waiting_.truncate(0);
    }
    // A word's symbols are appended to this, and then it is ended.
    Buffer<uint32_t>& start_word() {
      start_ = ids_.size();
      return ids_;
    }
    void end_word(const Merges& merges);
    // After `apply`. copy_short may read it.
    View<uint32_t> word(size_t index) const {
      return {ids_.data() + words_[index].start, words_[index].count};
    }

   private:
    friend class Merges;
    static constexpr size_t kLongestWord = 254;  // a longer one is merged by itself, as it is ended
    struct Word {
      size_t start, count;
    };
    void sort_by_length();

    Buffer<uint32_t> ids_;
    Buffer<Word> words_;
    Buffer<uint32_t> waiting_, order_;  // the words that `apply` merges, and the same with the longest first
    Buffer<uint8_t> rows_, groups_;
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

  uint32_t rank_of_symbols(uint32_t left, uint32_t right) const {
    const uint32_t row = left - first_symbol_, column = right - first_symbol_;
    return (row | column) < 256 ? symbol_ranks_[row << 8 | column] : rank_of(pair_of(left, right));
  }

  // rank_of in two steps, so that many can wait for memory at once. At a word's end, it keeps to one cell.
  struct Lookup {
    uint64_t key;
    uint32_t cells[2];
  };
  Lookup start_lookup(uint32_t left, uint32_t right) const {
    const uint64_t pair = pair_of(left, right), hashed = pair & -uint64_t{std::max(left, right) != kIdLimit};
    const Lookup lookup{pair << kRankBits, {uint32_t(cell_of(hashed, 0)), uint32_t(cell_of(hashed, 1))}};
    for (uint32_t cell : lookup.cells) __builtin_prefetch(&cells_[cell]);
    return lookup;
  }
  uint32_t finish_lookup(const Lookup& lookup) const {
    const auto [key, cells] = lookup;
    return std::min({cells_[cells[0]] ^ key, cells_[cells[1]] ^ key, uint64_t{kNoRank}});
  }

  template <size_t kLanes>
  class Rounds;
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
