// The steps that the BPE learner could take next, and the queue that orders them.
#pragma once

#include <array>
#include <tuple>

#include "learn/tally.h"

namespace tok::bpe {

// A number's six leading bits and their place, in 11 bits. Levels are in the order of their numbers.
constexpr int kLevelBits = 11;
inline uint32_t level_of(int64_t value) {
  const int shift = 58 - __builtin_clzll(value | 32);
  return 32 * shift + (value >> shift);
}
inline constexpr auto kValueAtLevel = [] {
  std::array<int64_t, 32 * 59> values{};  // up to the level of INT64_MAX
  for (uint32_t level = 0; level < values.size(); ++level)
    values[level] = level < 32 ? level : int64_t{32 + level % 32} << (level / 32 - 1);
  return values;
}();

constexpr uint32_t kNoSymbol = (1 << (32 - kLevelBits)) - 1;

struct Offer {
  int64_t saving;         // in tokens; it may have fallen since
  uint32_t left, right;   // a pair's symbols; for a whole word, kNoSymbol and the word's index
  uint32_t first, count;  // a pair's stretch of places, or a word's stretch of cells

  bool is_word() const { return left == kNoSymbol; }
};

// No step saves more than the one before it. So offers wait unsorted by level, most of them for ever, and
// only the level at the front is a heap.
class Offers {
 public:
  // Offers that save less than `least` are forgotten.
  Offers(const Words& words, int64_t least) : later_{&words}, least_(least) {}

  bool wants(int64_t saving) const { return saving >= least_; }

  void add(const Offer& offer) {
    if (!wants(offer.saving)) return;
    if (const uint32_t level = level_of(offer.saving); level < front_level_)
      return waiting_[level].push_back(offer);
    front_.push_back(offer);
    std::push_heap(front_.begin(), front_.end(), later_);
  }

  bool front_is_empty() const { return front_.empty(); }
  bool is_empty() const { return front_.empty() && !front_level_; }

  // Brings the next level to the front, and returns its offers, which the caller adds again.
  std::vector<Offer> advance() { return std::move(waiting_[--front_level_]); }

  Offer take() {
    std::pop_heap(front_.begin(), front_.end(), later_);
    const Offer best = front_.back();
    front_.pop_back();
    return best;
  }
  const Offer& next() const { return front_.front(); }

 private:
  // The rule for ties: pairs before words, pairs by their left and then their right symbol, words by their
  // bytes.
  struct Later {
    const Words* words;
    bool operator()(const Offer& a, const Offer& b) const {
      if (a.saving != b.saving) return a.saving < b.saving;
      if (!a.is_word() || !b.is_word()) return std::tie(a.left, a.right) > std::tie(b.left, b.right);
      const Bytes one = (*words)[a.right], other = (*words)[b.right];
      return std::lexicographical_compare(other.begin(), other.end(), one.begin(), one.end());
    }
  };

  Later later_;
  int64_t least_;
  std::vector<std::vector<Offer>> waiting_{1 << kLevelBits};
  std::vector<Offer> front_;
  uint32_t front_level_ = 1 << kLevelBits;
};

}  // namespace tok::bpe
