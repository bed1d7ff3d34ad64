// Each step takes the offer that saves most tokens: to merge a pair of symbols, or to make a word a piece
// outright. The second needs no ids for the word's parts, which merging would spend and then swallow. A word
// that was taken still counts once, standing for its relatives that the sample missed.
// Going on from an old vocabulary, it only merges: there, taking words saved no more than 0.2%.
//
// An offer's saving can only fall, so the queue holds upper bounds, and an offer is appraised again when it
// comes to the front. A pair with many places has its saving kept up to date in a table. Any other offer is
// appraised by visiting its cells. Threads share the places of a large merge, and never change the result.
#include "learn/bpe/learner.h"

#include <stdexcept>

#include "learn/bpe/merger.h"
#include "learn/bpe/pair_savings.h"
#include "learn/bpe/unused.h"
#include "learn/encoded_words.h"

namespace tok::bpe {
namespace {

// What a thread must have to do, for waking it to pay.
constexpr size_t kFewestBytes = 250'000, kFewestPlaces = 1000, kFewestPieces = 500;
// Each thread adds to the work between two merges, which only one can do.
constexpr size_t kMostThreads = 8;

// Whether the table has its saving. A symbol beside itself is left out, since its places may overlap.
bool is_tracked(const Offer& offer) {
  return offer.count >= 16 && !offer.is_word() && offer.left != offer.right;
}

// With rows of 256, the pairs that end in one byte would all compete for one set of the processor's cache.
size_t index_of_bytes(size_t left, size_t right) { return left * 260 + right; }

class Learner {
 public:
  Learner(const Words& words, int64_t min_count, const Tally& forbidden, int64_t least_saving, Crew& crew,
          const OldVocab* old)
      : words_(words),
        old_(old),
        min_count_(min_count),
        forbidden_(forbidden),
        crew_(crew),
        offers_(words, least_saving),
        taken_(words.ends.size()),
        mergers_(crew.threads()) {
    cells_.resize(first_cell_of(words_, words.ends.size()));
    cells_[0] = {0, kNoSymbol};
    if (old) {
      start_from_old_tokens();
    } else {
      start_from_bytes();
      offer_words();
    }
  }

  // Whether the offers sufficed.
  bool fill(size_t size) {
    while (piece_count() < old_count() + size) {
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
    for (uint32_t whole = 0; whole < wholes_.size(); ++whole) ranks.add(wholes_[whole]);
    Learned learned;
    for (uint32_t id = old_count(); id < ranks.size(); ++id) {
      learned.text.append(ranks[id].data, ranks[id].size);
      learned.ends.push(learned.text.size());
      learned.first_parts.push(id < first_parts_.size() ? first_parts_[id] : 0);
    }
    const size_t merged = first_parts_.size(), only_whole = ranks.size() - merged;
    crew_.run_ranges(only_whole, crew_.parts_for(only_whole, kFewestPieces),
                     [&](size_t, size_t first, size_t last) {
                       Ranks::Scratch scratch;
                       for (size_t id = merged + first; id < merged + last; ++id)
                         learned.first_parts[id] = ranks.first_part(ranks[id], scratch);
                     });
    learned.savings = std::move(merge_savings_);
    if (!old_)
      learned.unused =
          count_unused({words_, cells_.data(), lengths_, taken_}, ranks, learned.first_parts.view(), crew_);
    return learned;
  }

 private:
  uint32_t add_symbol(Bytes piece, uint32_t first_part) {
    wholes_merged_ += wholes_.find(piece) != Ranks::kNone;
    lengths_.push_back(piece.size);
    first_parts_.push_back(first_part);
    return symbols_.add(piece);
  }

  size_t old_count() const { return old_ ? old_->symbols().size() : 0; }
  size_t piece_count() const { return symbols_.size() + wholes_.size() - wholes_merged_; }

  uint32_t level_of_word(size_t index) const {
    return words_.counts[index] < min_count_ ? 0 : level_of(words_.counts[index]);
  }

  Pair pair_of(const Offer& offer) const {
    return {offer.left, offer.right, lengths_[offer.left],
            uint32_t{lengths_[offer.left]} + lengths_[offer.right]};
  }

  // Fills the cells, and offers each pair of bytes.
  void start_from_bytes() {
    for (int byte = 0; byte < 256; ++byte) {
      const uint8_t piece = byte;
      add_symbol({&piece, 1}, 0);
    }
    const size_t count = words_.ends.size();
    // For each part of the words, by both bytes.
    std::vector<std::vector<Gathering>> pairs(crew_.parts_for(words_.text.size(), kFewestBytes));
    crew_.run_ranges(count, pairs.size(), [&](size_t part, size_t first, size_t last) {
      pairs[part].resize(index_of_bytes(256, 0));
      for (size_t index = first; index < last; ++index) fill_cells(index, pairs[part].data());
    });
    for (uint32_t left = 0; left < 256; ++left) {
      for (uint32_t right = 0; right < 256; ++right) {
        const auto in_part = [&](size_t part) -> Gathering& {
          return pairs[part][index_of_bytes(left, right)];
        };
        offer_pair(left, right, pairs.size(), in_part, places_used_);
      }
    }
    // Each token that is merged away adds at most one place.
    places_.resize(places_used_ + words_.text.size());
    crew_.run_ranges(count, pairs.size(), [&](size_t part, size_t first, size_t last) {
      for (size_t index = first; index < last; ++index) list_pairs_of_bytes(index, pairs[part].data());
    });
  }

  void fill_cells(size_t index, Gathering* pairs) {
    const Bytes word = words_[index];
    const uint32_t level = level_of_word(index);
    Cell* const cells = &cells_[first_cell_of(words_, index)];
    const int64_t weight = kValueAtLevel[level];
    for (size_t i = 0; i < word.size; ++i) {
      cells[i] = {level, word[i]};
      if (!i) continue;
      Gathering& pair = pairs[index_of_bytes(word[i - 1], word[i])];
      pair.saving += weight;
      ++pair.count;
    }
    cells[word.size] = {0, kNoSymbol};
  }

  void list_pairs_of_bytes(size_t index, Gathering* pairs) {
    const Bytes word = words_[index];
    const uint32_t first = first_cell_of(words_, index);
    for (uint32_t i = 0; i + 1 < word.size; ++i)
      if (uint32_t& next = pairs[index_of_bytes(word[i], word[i + 1])].next)
        places_[next++] = Place(first + i);
  }

  // Fills the cells, and offers each pair of neighbouring tokens.
  void start_from_old_tokens() {
    for (uint32_t symbol = 0; symbol < old_count(); ++symbol) add_symbol(old_->symbols()[symbol], 0);
    const size_t parts = crew_.parts_for(words_.text.size(), kFewestBytes);
    crew_.run_ranges(words_.ends.size(), parts, [&](size_t, size_t first, size_t last) {
      for_each_encoded(old_->model(), words_, first, last, [&](size_t index, View<uint32_t> ids) {
        old_->fill_cells(words_[index], ids, level_of_word(index), &cells_[first_cell_of(words_, index)]);
      });
    });
    // There are too many pairs for a table. So their places are sorted by the left symbol, and those of each
    // are gathered as after a merge.
    std::vector<uint32_t> ends(old_count());
    for_each_pair([&](uint32_t left, Neighbours::Meeting) { ++ends[left]; });
    uint32_t total = 0;
    for (uint32_t& end : ends) total += std::exchange(end, total);
    Buffer<Neighbours::Meeting> meetings(total);
    for_each_pair([&](uint32_t left, Neighbours::Meeting meeting) { meetings[ends[left]++] = meeting; });
    places_.resize(places_used_ + 2 * total);  // each token that is merged away adds at most one
    Merger& merger = mergers_[0];
    for (uint32_t left = 0, first = 0; left < old_count(); first = ends[left++]) {
      merger.meet_after({meetings.data() + first, ends[left] - first}, old_count());
      Neighbours& after = merger.neighbours(kAfter);
      for (uint32_t right : after.symbols.view())
        offer_pair(
            left, right, 1, [&](size_t) -> Gathering& { return after.gatherings[right]; }, places_used_);
      merger.list_places(places_.data(), lengths_.data());
    }
  }

  // Calls visit(left, meeting) for each token that has another behind it.
  template <class Visit>
  void for_each_pair(Visit visit) const {
    for (uint32_t at = 0, next; at < cells_.size(); at = next) {
      const uint32_t left = cells_[at].symbol();
      next = at + (left == kNoSymbol ? 1 : lengths_[left]);
      if (left != kNoSymbol && cells_[next].symbol() != kNoSymbol) visit(left, {cells_[next], at});
    }
  }

  void offer_words() {
    for (uint32_t index = 0; index < words_.ends.size(); ++index) {
      const uint32_t length = words_[index].size;
      if (length > kLongestPiece) continue;
      const int64_t saving = (kValueAtLevel[level_of_word(index)] - 1) * (int64_t{length} - 1);
      offers_.add({saving, kNoSymbol, index, first_cell_of(words_, index), length});
    }
  }

  // Takes what each part has gathered of a new pair, and returns the pair's saving. If that is worth an
  // offer, the parts get room for its places from places_[next] on, and `next` moves past it.
  template <class InPart>
  int64_t offer_pair(uint32_t left, uint32_t right, size_t parts, InPart in_part, uint32_t& next) {
    Offer offer{0, left, right, next, 0};
    for (size_t part = 0; part < parts; ++part) offer.saving += in_part(part).saving;
    const bool wanted = offers_.wants(offer.saving) && pair_of(offer).length <= kLongestPiece;
    for (size_t part = 0; part < parts; ++part) {
      Gathering& gathering = in_part(part);
      if (wanted && gathering.count) gathering.next = next + offer.count;
      offer.count += std::exchange(gathering.count, 0);
    }
    if (wanted) {
      next += offer.count;
      offers_.add(offer);
      if (is_tracked(offer)) savings_.add(left, right, offer.saving);
    }
    return offer.saving;
  }

  // Many offers are appraised far faster together than each in its turn, as what they read can be fetched
  // ahead. Most have fallen to a lower level.
  void appraise_level() {
    std::vector<Offer> level = offers_.advance();
    for (size_t i = 0; i < level.size(); ++i) {
      if (i + 8 < level.size()) {
        const Offer& later = level[i + 8];
        if (is_tracked(later))
          savings_.prefetch(later.left, later.right);
        else if (!later.is_word())
          __builtin_prefetch(&places_[later.first]);
      }
      if (i + 4 < level.size() && !is_tracked(level[i + 4])) fetch_cells(level[i + 4]);
      appraise(level[i]);
      offers_.add(level[i]);
    }
  }

  // Unless it is inlined, GCC takes this for a function without effect.
  __attribute__((always_inline)) void fetch_cells(const Offer& offer) const {
    if (offer.is_word()) return __builtin_prefetch(&cells_[offer.first]);
    for (uint32_t i = 0; i < std::min(offer.count, kAhead); ++i)
      __builtin_prefetch(&cells_[places_[offer.first + i].cell]);
  }

  // Brings the saving up to date.
  void appraise(Offer& offer) {
    if (is_tracked(offer))
      offer.saving = savings_.of(offer.left, offer.right);
    else if (offer.is_word())
      appraise_word(offer);
    else
      appraise_places(offer);
  }

  void appraise_word(Offer& offer) const {
    int64_t tokens = 0;
    for (uint32_t at = offer.first; cells_[at].symbol() != kNoSymbol; at += lengths_[cells_[at].symbol()])
      ++tokens;
    offer.saving = (cells_[offer.first].weight() - 1) * (tokens - 1);
  }

  // Also forgets the places where the pair no longer is.
  void appraise_places(Offer& offer) {
    const Pair pair = pair_of(offer);
    Place* const places = &places_[offer.first];
    offer.count = keep_current(cells_.data(), pair, places, offer.count, places + offer.count, places);
    offer.saving = 0;
    uint32_t free_from = 0;
    for (uint32_t i = 0; i < offer.count; ++i) {
      const uint32_t at = places[i].cell;
      if (at < free_from) continue;  // "aaa" holds the pair twice, but saves one token
      offer.saving += cells_[at].weight();
      free_from = at + pair.length;
    }
  }

  void take_word(const Offer& offer) {
    const Bytes word = words_[offer.right];
    if (forbidden_.number_of(word)) return;
    wholes_.add(word);
    taken_[offer.right] = true;
    Cell* const cells = &cells_[offer.first];
    for (uint32_t at = lengths_[cells[0].symbol()]; at < offer.count; at += lengths_[cells[at].symbol()])
      savings_.lower(cells[at - 1].symbol(), cells[at].symbol(), cells[0].weight() - 1);
    for (uint32_t i = 0; i < offer.count; ++i) cells[i] = {level_of(1), cells[i].symbol()};
  }

  void merge(const Offer& offer) {
    const Pair pair = pair_of(offer);
    uint8_t piece[kLongestPiece];
    const Bytes left = symbols_[pair.left], right = symbols_[pair.right];
    std::copy(right.begin(), right.end(), std::copy(left.begin(), left.end(), piece));
    if (forbidden_.number_of({piece, pair.length})) return;
    if (symbols_.find({piece, pair.length}) != Ranks::kNone) return;  // an old piece that no merge reaches
    merge_savings_.push(offer.saving);
    const uint32_t symbol = add_symbol({piece, pair.length}, pair.left_length);

    const View<Place> places{&places_[offer.first], offer.count};
    // A part starts only where the place before it cannot touch the same cells.
    const auto part_from = [&](size_t i) {
      while (i && i < places.size && places[i].cell <= places[i - 1].cell + pair.length) ++i;
      return i;
    };
    const size_t parts = crew_.parts_for(places.size, kFewestPlaces);
    crew_.run_ranges(places.size, parts, [&](size_t part, size_t first, size_t last) {
      first = part_from(first), last = part_from(last);
      mergers_[part].merge(cells_.data(), pair, symbol, {places.data + first, last - first});
    });
    // In "abab", the first place makes a pair after it that the second unmakes, so that side goes first.
    update_pairs(kAfter, pair, symbol, parts, places_used_);
    uint32_t spent_list = offer.first;
    update_pairs(kBefore, pair, symbol, parts, spent_list);
    crew_.run(parts, [&](size_t part) { mergers_[part].list_places(places_.data(), lengths_.data()); });
  }

  // Offers the pair of the new symbol and each neighbour on one side. What that saves, the neighbour's pair
  // with the merged token beside it has lost.
  void update_pairs(Side side, Pair merged, uint32_t symbol, size_t parts, uint32_t& next) {
    const auto with = [side](uint32_t own, uint32_t other) {
      return side == kBefore ? std::pair(other, own) : std::pair(own, other);
    };
    const uint32_t outer = side == kBefore ? merged.left : merged.right;
    for (size_t first = 0; first < parts; ++first) {
      const Neighbours& neighbours = mergers_[first].neighbours(side);
      for (uint32_t other : neighbours.symbols.view()) {
        const auto [left, right] = with(outer, other);
        savings_.prefetch(left, right);
      }
      for (uint32_t other : neighbours.symbols.view()) {
        if (!neighbours.gatherings[other].count) continue;  // an earlier part has met it too
        const auto in_part = [&](size_t i) -> Gathering& {
          return mergers_[first + i].neighbours(side).gatherings[other];
        };
        const auto made = with(symbol, other), unmade = with(outer, other);
        const int64_t saving = offer_pair(made.first, made.second, parts - first, in_part, next);
        savings_.lower(unmade.first, unmade.second, saving);
      }
    }
  }

  const Words& words_;
  const OldVocab* const old_;
  const int64_t min_count_;
  const Tally& forbidden_;
  Crew& crew_;
  Offers offers_;
  PairSavings savings_;
  LargeVector<Cell> cells_;
  LargeVector<Place> places_;  // for each offer of a pair, the cells where it starts or once did, in order
  uint32_t places_used_ = 1;   // no list starts at 0, which to a Gathering means none

  Ranks symbols_;                                // the bytes or old pieces, and what merging has made
  std::vector<uint16_t> lengths_, first_parts_;  // by symbol
  Ranks wholes_;  // the words that were taken. None is a symbol then, since that would leave it nothing to
                  // save.
  size_t wholes_merged_ = 0;  // those that became symbols later
  std::vector<bool> taken_;   // by word
  Buffer<int64_t> merge_savings_;

  std::vector<Merger> mergers_;  // by part of a merge
};

// While any of the `size` commonest words is not a piece, it offers to save its count less one.
int64_t saving_that_is_reached(const Words& words, size_t size, int64_t min_count) {
  std::vector<size_t> words_at_level(kValueAtLevel.size());
  for (size_t i = 0; i < words.ends.size(); ++i)
    if (words.counts[i] >= min_count && words[i].size <= kLongestPiece)
      ++words_at_level[level_of(words.counts[i])];
  uint32_t level = words_at_level.size();
  for (size_t found = 0; found < size && level;) found += words_at_level[--level];
  return kValueAtLevel[level] - 1;
}

}  // namespace

Learned learn(const Words& words, size_t size, int64_t min_count, const Tally& forbidden, size_t threads,
              const OldVocab* old) {
  if (words.text.size() + words.ends.size() >= uint32_t{1} << 31) throw std::length_error("too many words");
  if (size + (old ? old->symbols().size() : 0) > kMostPieces) throw std::length_error("too many pieces");
  Crew crew(std::min(threads, kMostThreads));
  // Most pairs occur once, and only a small sample comes down to those. So they are left out at first.
  const int64_t reached = old ? 0 : saving_that_is_reached(words, size, min_count);
  for (int64_t least = std::max<int64_t>(2, reached);; least = 1) {
    Learner learner(words, min_count, forbidden, least, crew, old);
    if (learner.fill(size) || least == 1) return learner.result();
  }
}

}  // namespace tok::bpe
