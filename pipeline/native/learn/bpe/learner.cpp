// Each step takes the offer that saves most tokens: to merge a pair of symbols, or to make a word a piece
// outright. The second needs no ids for the word's parts, which merging would spend and then swallow. A word
// that was taken still counts once, standing for its relatives that the sample missed.
//
// No count is kept up to date. An offer's saving can only fall, so the queue holds upper bounds, and an offer
// is appraised again when it comes to the front. A merge then only has to offer the pairs that hold its new
// symbol, which it gathers in an array by their other symbol, with no hash table.
#include "learn/bpe/learner.h"

#include <stdexcept>

#include "base/pages.h"
#include "learn/bpe/ranks.h"

namespace tok::bpe {
namespace {

// One for each byte of each word, and one between words. A token's first and last cells name its symbol; no
// other cell names a symbol that a token could start with there.
// It holds the level of its word's count too, which so costs no second miss of the cache.
class Cell {
 public:
  Cell() = default;
  Cell(uint32_t level, uint32_t symbol) : bits_(symbol << kLevelBits | level) {}
  uint32_t level() const { return bits_ & ((1 << kLevelBits) - 1); }
  uint32_t symbol() const { return bits_ >> kLevelBits; }

 private:
  uint32_t bits_;
};

// A token beside one that was just merged, and the place where the two start.
struct Meeting {
  Cell other;
  uint32_t place;
};

// A pair whose places are being gathered.
struct Gathering {
  int64_t saving = 0;
  uint32_t count = 0, next = 0;
};

class Learner {
 public:
  Learner(const Words& words, int64_t min_count, const Tally& forbidden, int64_t least_saving)
      : words_(words), forbidden_(forbidden), offers_(words, least_saving), taken_(words.ends.size()) {
    for (uint32_t level = 0; level <= level_of(INT64_MAX); ++level) weights_.push_back(value_at(level));
    for (int byte = 0; byte < 256; ++byte) {
      const uint8_t piece = byte;
      add_symbol({&piece, 1}, 0);
    }
    lay_out_words(min_count);
    offer_pairs_of_bytes();
  }

  // Whether the offers sufficed.
  bool fill(size_t size) {
    while (pieces_.size() < size) {
      if (offers_.is_empty()) return false;
      if (offers_.front_is_empty()) {
        appraise_level();
        continue;
      }
      Offer offer = offers_.take();
      if (!offers_.front_is_empty()) fetch_cells(offers_.next());
      const int64_t promised = offer.saving;
      appraise(offer);
      if (offer.saving < promised)
        offers_.add(offer);
      else if (offer.is_word())
        take_word(offer);
      else
        merge(offer);
    }
    return true;
  }

  Learned result() {
    Ranks ranks = std::move(symbols_);
    for (uint32_t piece = 0; piece < pieces_.size(); ++piece)
      if (only_whole_[piece]) ranks.add(pieces_[piece]);
    Learned learned;
    for (uint32_t id = 0; id < ranks.size(); ++id) {
      learned.text.append(ranks[id].data, ranks[id].size);
      learned.ends.push(learned.text.size());
      learned.first_parts.push(id < first_parts_.size() ? first_parts_[id] : ranks.first_part(ranks[id]));
    }
    learned.unused = count_unused(ranks, learned.first_parts);
    return learned;
  }

 private:
  uint32_t add_symbol(Bytes piece, uint32_t first_part) {
    add_piece(piece, false);
    lengths_.push_back(piece.size);
    first_parts_.push_back(first_part);
    gatherings_.emplace_back();
    return symbols_.add(piece);
  }

  void add_piece(Bytes piece, bool only_whole) {
    const uint32_t index = pieces_.add(piece);
    only_whole_.resize(pieces_.size());
    only_whole_[index] = only_whole;
  }

  void lay_out_words(int64_t min_count) {
    cells_.resize(words_.text.size() + words_.ends.size() + 1);
    Cell* cell = cells_.data();
    *cell++ = {0, kNoSymbol};
    for (uint32_t index = 0; index < words_.ends.size(); ++index) {
      const Bytes word = words_[index];
      const uint32_t level = words_.counts[index] < min_count ? 0 : level_of(words_.counts[index]);
      const uint32_t first = cell - cells_.data(), length = word.size;
      for (uint8_t byte : word) *cell++ = {level, byte};
      *cell++ = {0, kNoSymbol};
      if (length <= kLongestPiece)
        offers_.add({(weights_[level] - 1) * (int64_t{length} - 1), kNoSymbol, index, first, length});
    }
  }

  void offer_pairs_of_bytes() {
    std::vector<Gathering> pairs(1 << 16);
    const auto each_pair = [&](auto visit) {
      const Cell* const cells = cells_.data();
      for (uint32_t at = 0, last = cells_.size() - 1; at < last; ++at)
        if ((cells[at].symbol() | cells[at + 1].symbol()) < 256)
          visit(pairs[cells[at].symbol() << 8 | cells[at + 1].symbol()], at);
    };
    each_pair([&](Gathering& pair, uint32_t at) {
      pair.saving += weights_[cells_[at].level()];
      ++pair.count;
    });
    for (uint32_t both = 0; both < pairs.size(); ++both) {
      Gathering& pair = pairs[both];
      offers_.add({pair.saving, both >> 8, both & 255, places_used_, pair.count});
      pair.next = std::exchange(places_used_, places_used_ + pair.count);
    }
    // Each token that is merged away adds at most one place. Room that is never touched costs nothing.
    places_ = Buffer<uint32_t>(2 * size_t{places_used_});
    each_pair([&](Gathering& pair, uint32_t at) { places_[pair.next++] = at; });
  }

  // Many short lists are appraised far faster together than each in its turn, as their cells can be fetched
  // ahead. Most have fallen to a lower level.
  void appraise_level() {
    constexpr uint32_t kShortList = 64;
    std::vector<Offer> level = offers_.advance();
    for (size_t i = 0; i < level.size(); ++i) {
      if (i + 8 < level.size() && !level[i + 8].is_word()) __builtin_prefetch(&places_[level[i + 8].first]);
      if (i + 4 < level.size()) fetch_cells(level[i + 4]);
      if (level[i].count < kShortList) appraise(level[i]);
      offers_.add(level[i]);
    }
  }

  static constexpr uint32_t kAhead = 24;

  // Unless it is inlined, GCC takes this for a function without effect.
  __attribute__((always_inline)) void fetch_cells(const Offer& offer) const {
    if (offer.is_word()) return __builtin_prefetch(&cells_[offer.first]);
    for (uint32_t i = 0; i < std::min(offer.count, kAhead); ++i)
      __builtin_prefetch(&cells_[places_[offer.first + i]]);
  }

  // Brings the saving up to date, and forgets the places where the pair no longer is.
  void appraise(Offer& offer) {
    const Cell* const cells = cells_.data();
    if (offer.is_word()) {
      int64_t tokens = 0;
      for (uint32_t at = offer.first; cells[at].symbol() != kNoSymbol; at += lengths_[cells[at].symbol()])
        ++tokens;
      offer.saving = (weights_[cells[offer.first].level()] - 1) * (tokens - 1);
      return;
    }
    uint32_t* const places = &places_[offer.first];
    const uint32_t left = offer.left, right = offer.right, count = offer.count, gap = lengths_[left];
    uint32_t kept = 0;
    int64_t saving = 0;
    for (uint32_t i = 0; i < count; ++i) {
      if (i + kAhead < count) {
        __builtin_prefetch(&cells[places[i + kAhead]]);
        __builtin_prefetch(&cells[places[i + kAhead] + gap]);
      }
      const uint32_t at = places[i];
      const Cell first = cells[at], second = cells[at + gap];
      const bool there = (first.symbol() == left) & (second.symbol() == right);
      places[kept] = at;
      kept += there;
      saving += weights_[first.level()] & -int64_t{there};  // a branch here would be a guess
    }
    if (left == right) {  // "aaa" holds the pair twice, but saves one token
      for (uint32_t i = 1; i < kept; ++i)
        if (places[i] == places[i - 1] + gap) saving -= weights_[cells[places[i++]].level()];
    }
    offer.saving = saving;
    offer.count = kept;
  }

  void take_word(const Offer& offer) {
    const Bytes word = words_[offer.right];
    if (forbidden_.number_of(word)) return;
    add_piece(word, true);
    taken_[offer.right] = true;
    Cell* const cells = &cells_[offer.first];
    for (uint32_t i = 0; i < offer.count; ++i) cells[i] = {level_of(1), cells[i].symbol()};
  }

  void merge(const Offer& offer) {
    uint8_t piece[kLongestPiece];
    const Bytes left = symbols_[offer.left], right = symbols_[offer.right];
    const uint32_t gap = left.size, length = left.size + right.size, count = offer.count;
    std::copy(right.begin(), right.end(), std::copy(left.begin(), left.end(), piece));
    if (forbidden_.number_of({piece, length})) return;
    const uint32_t symbol = add_symbol({piece, length}, gap);

    const uint32_t* const places = &places_[offer.first];
    Meeting *before = before_.room(count), *after = after_.room(count);
    for (uint32_t i = 0; i < count; ++i) {
      if (i + kAhead < count) {
        __builtin_prefetch(&cells_[places[i + kAhead] - 1]);
        __builtin_prefetch(&cells_[places[i + kAhead] + length]);
      }
      const uint32_t at = places[i];
      Cell* const cell = &cells_[at];
      if (cell->symbol() != offer.left) continue;  // the place before overlapped it
      const uint32_t level = cell->level(), previous = cell[-1].symbol(), next = cell[length].symbol();
      cell[gap] = {level, kNoSymbol};
      cell[0] = cell[length - 1] = {level, symbol};
      *before = {{level, previous}, at};
      before += previous != kNoSymbol;
      *after = {{level, next}, at};
      after += next != kNoSymbol;
    }
    // The first lists take the room of the one that is spent.
    offer_new_pairs<true>({before_.data(), size_t(before - before_.data())}, symbol, offer.first);
    places_used_ =
        offer_new_pairs<false>({after_.data(), size_t(after - after_.data())}, symbol, places_used_);
  }

  // Writes a list of places for each other symbol, from places_[next], and returns where the lists end.
  template <bool kOtherIsLeft>
  uint32_t offer_new_pairs(View<Meeting> meetings, uint32_t symbol, uint32_t next) {
    uint32_t *const others = others_.room(meetings.size + 1), *last = others;
    for (const Meeting& meeting : meetings) {
      Gathering& pair = gatherings_[*last = meeting.other.symbol()];
      last += !pair.count++;
      pair.saving += weights_[meeting.other.level()];
    }
    for (const uint32_t* other = others; other < last; ++other) {
      Gathering& pair = gatherings_[*other];
      if (offers_.wants(pair.saving) && size_t{lengths_[*other]} + lengths_[symbol] <= kLongestPiece) {
        offers_.add(
            {pair.saving, kOtherIsLeft ? *other : symbol, kOtherIsLeft ? symbol : *other, next, pair.count});
        pair.next = std::exchange(next, next + pair.count);
      } else {
        pair.count = 0;
      }
    }
    for (const Meeting& meeting : meetings)
      if (Gathering& pair = gatherings_[meeting.other.symbol()]; pair.count)
        places_[pair.next++] = meeting.place - (kOtherIsLeft ? lengths_[meeting.other.symbol()] : 0);
    for (const uint32_t* other = others; other < last; ++other) gatherings_[*other] = {};
    return next;
  }

  // The cells hold each word's tokens, but for the merges of the pieces that were only taken whole. A filter
  // of those pairs tells the few words that must be merged further.
  int64_t count_unused(Ranks& ranks, const Buffer<int64_t>& first_parts) const {
    constexpr int kFilterBits = 22;
    const auto bit_of = [](uint64_t left, uint64_t right) {
      return (left << 32 | right) * 0x9E3779B97F4A7C15 >> (64 - kFilterBits);
    };
    std::vector<bool> may_merge(1 << kFilterBits);
    for (uint32_t id = lengths_.size(); id < ranks.size(); ++id) {
      const Bytes piece = ranks[id];
      if (const size_t cut = first_parts[id])
        may_merge[bit_of(ranks.find({piece.data, cut}), ranks.find({piece.data + cut, piece.size - cut}))] =
            true;
    }

    std::vector<uint8_t> used(ranks.size());
    std::vector<uint32_t> ends;
    const Cell* cells = &cells_[1];
    for (size_t index = 0; index < words_.ends.size(); cells += words_[index++].size + 1) {
      const Bytes word = words_[index];
      bool merges = false;
      ends.clear();
      for (uint32_t at = 0, end; at < word.size; at = end) {
        ends.push_back(end = at + lengths_[cells[at].symbol()]);
        merges |= may_merge[bit_of(cells[at].symbol(), cells[end].symbol())];
      }
      if (taken_[index])
        ends.assign(1, word.size);
      else if (merges)
        ranks.merge(word, ends, 1);
      uint32_t start = 0;
      for (uint32_t end : ends) {
        const uint32_t symbol = cells[start].symbol();
        used[lengths_[symbol] == end - start ? symbol : ranks.find({word.data + start, end - start})] = true;
        start = end;
      }
    }
    return std::count(used.begin() + 256, used.end(), false);
  }

  const Words& words_;
  const Tally& forbidden_;
  Offers offers_;
  std::vector<int64_t> weights_;  // by level
  LargeVector<Cell> cells_;
  Buffer<uint32_t> places_;  // for each offer of a pair, the cells where it starts or once did, in order
  uint32_t places_used_ = 0;

  Ranks symbols_;                                // the bytes, and what merging has made
  std::vector<uint16_t> lengths_, first_parts_;  // by symbol
  Ranks pieces_;                  // the symbols and the words that were taken, which may become symbols later
  std::vector<bool> only_whole_;  // by piece
  std::vector<bool> taken_;       // by word

  std::vector<Gathering> gatherings_;  // by symbol; scratch for a merge, like the rest
  Buffer<Meeting> before_, after_;
  Buffer<uint32_t> others_;
};

// While any of the `size` commonest words is not a piece, it offers to save its count less one.
int64_t saving_that_is_reached(const Words& words, size_t size, int64_t min_count) {
  std::vector<size_t> words_at_level(1 << kLevelBits);
  for (size_t i = 0; i < words.ends.size(); ++i)
    if (words.counts[i] >= min_count && words[i].size <= kLongestPiece)
      ++words_at_level[level_of(words.counts[i])];
  uint32_t level = words_at_level.size();
  for (size_t found = 0; found < size && level;) found += words_at_level[--level];
  return value_at(level) - 1;
}

}  // namespace

Learned learn(const Words& words, size_t size, int64_t min_count, const Tally& forbidden) {
  if (words.text.size() + words.ends.size() >= uint32_t{1} << 31) throw std::length_error("too many words");
  if (size > kMostPieces) throw std::length_error("too many pieces");
  // Most pairs occur once, and only a small sample comes down to those. So they are left out at first.
  for (int64_t least = std::max<int64_t>(2, saving_that_is_reached(words, size, min_count));; least = 1) {
    Learner learner(words, min_count, forbidden, least);
    if (learner.fill(size) || least == 1) return learner.result();
  }
}

}  // namespace tok::bpe
