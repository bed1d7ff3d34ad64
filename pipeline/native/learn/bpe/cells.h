// The words as the BPE learner holds them: one array, in which merging two tokens changes three entries.
#pragma once

#include "learn/bpe/offers.h"

namespace tok::bpe {

// One for each byte of each word, and one between words. A token's first and last cells name its symbol; no
// other cell names a symbol that a token could start with there.
// It holds the level of its word's count too, which so costs no second miss of the cache.
class Cell {
 public:
  Cell() {}  // leaves it unset, so that each page is first touched by the thread that fills it
  Cell(uint32_t level, uint32_t symbol) : bits_(symbol << kLevelBits | level) {}
  uint32_t level() const { return bits_ & ((1 << kLevelBits) - 1); }
  uint32_t symbol() const { return bits_ >> kLevelBits; }
  int64_t weight() const { return kValueAtLevel[level()]; }

 private:
  uint32_t bits_;
};

// The index of the cell at which a pair starts.
struct Place {
  Place() {}  // leaves it unset, so that room which is never used costs nothing
  explicit Place(uint32_t cell) : cell(cell) {}
  uint32_t cell;
};

inline uint32_t first_cell_of(const Words& words, size_t index) {
  return (index ? words.ends[index - 1] : 0) + index + 1;
}

// A pair of symbols, and their lengths in bytes.
struct Pair {
  uint32_t left, right, left_length, length;
};

// Places lie all over memory, so their cells are fetched this many places ahead.
constexpr uint32_t kAhead = 32;

// Copies those of `count` places that still hold the pair to `kept`, which may be `places`, and returns how
// many they are. The cells of the places up to `end` are fetched ahead.
inline uint32_t keep_current(const Cell* cells, Pair pair, const Place* places, uint32_t count,
                             const Place* end, Place* kept) {
  const Place* const first_kept = kept;
  for (const Place* place = places; place < places + count; ++place) {
    if (end - place > kAhead) {
      __builtin_prefetch(&cells[place[kAhead].cell - 1]);
      __builtin_prefetch(&cells[place[kAhead].cell + pair.length]);
    }
    const uint32_t at = place->cell;
    *kept = Place(at);
    // A branch here would be a guess.
    kept += (cells[at].symbol() == pair.left) & (cells[at + pair.left_length].symbol() == pair.right);
  }
  return kept - first_kept;
}

}  // namespace tok::bpe
