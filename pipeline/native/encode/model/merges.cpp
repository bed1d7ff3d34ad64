#include "encode/model/merges.h"

#include <queue>
#include <stdexcept>

#include "base/hash.h"

namespace tok {
namespace {

// Positive floats order as their bits do, and every platform's baseline has a minimum of four floats.
using Keys = float __attribute__((vector_size(16)));
constexpr uint32_t kKeyBase = 0x10000000;  // keeps each key a normal number

uint32_t key_of(uint32_t rank, uint32_t place) { return kKeyBase + (rank << 8 | place); }
uint32_t rank_in(uint32_t key) { return (key - kKeyBase) >> 8; }

// `count` is a multiple of 8.
uint32_t lowest(const uint32_t* keys, size_t count) {
  auto lower = [](Keys a, Keys b) { return a < b ? a : b; };
  Keys best = lower(load<Keys>(keys), load<Keys>(keys + 4));
  for (size_t i = 8; i < count; i += 8)
    best = lower(best, lower(load<Keys>(keys + i), load<Keys>(keys + i + 4)));
  best = lower(best, Keys{best[2], best[3], best[0], best[1]});
  best = lower(best, Keys{best[1], best[0], best[3], best[2]});
  return load<uint32_t>(&best);
}

}  // namespace

Merges::Merges(const std::vector<Merge>& merges, uint32_t first_symbol)
    : first_symbol_(first_symbol), symbol_ranks_(256 * 256, kNoRank) {
  if (merges.size() >= kNoRank) throw std::invalid_argument("it has more than four million merges");
  for (const Merge& merge : merges) {
    const uint32_t left = merge.left - first_symbol, right = merge.right - first_symbol;
    if ((left | right) < 256) symbol_ranks_[left << 8 | right] = merged_.size();
    merged_.push_back(merge.merged);
  }
  for (uint64_t attempt = 0;; ++attempt) {
    multipliers_[0] = hash(attempt, 0) | 1;
    multipliers_[1] = hash(attempt, 1) | 1;
    cell_count_ = merges.size() * (10 + attempt) / 4 + 16;
    cells_.assign(cell_count_, kEmpty);
    size_t rank = 0;
    for (; rank < merges.size(); ++rank) {
      const Merge& soon = merges[std::min(rank + 8, merges.size() - 1)];
      prefetch(pair_of(soon.left, soon.right));
      if (!insert(pair_of(merges[rank].left, merges[rank].right), rank)) break;
    }
    if (rank == merges.size()) return;
  }
}

bool Merges::insert(uint64_t pair, uint32_t rank) {
  uint64_t homeless = pair << kRankBits | rank;
  size_t cell = cell_of(pair, 0);
  const size_t other = cell_of(pair, 1);
  if (cells_[cell] >> kRankBits != pair && (cells_[other] >> kRankBits == pair || cells_[cell] != kEmpty))
    cell = other;
  if (cells_[cell] >> kRankBits == pair) cells_[cell] = kEmpty;
  for (int moves = 0; moves < 200; ++moves) {
    std::swap(homeless, cells_[cell]);
    if (homeless == kEmpty) return true;
    const size_t first = cell_of(homeless >> kRankBits, 0);
    cell = cell == first ? cell_of(homeless >> kRankBits, 1) : first;
  }
  return false;
}

void Merges::Batch::end_word(const Merges& merges) {
  size_t count = ids_.size() - start_ - 1;
  if (count > kLongestWord) {
    count = merges.apply_long(&ids_[start_ + 1], count);
    ids_.truncate(start_ + 1 + count);
    words_.push({static_cast<uint32_t>(start_), 0, static_cast<uint32_t>(count), 0, 0, {}});
    return;
  }
  const size_t places = (count + 2 + 7) / 8 * 8;
  std::fill_n(ids_.room(8), 8, kIdLimit);
  ids_.truncate(start_ + places);
  words_.push(
      {static_cast<uint32_t>(start_), static_cast<uint32_t>(places), static_cast<uint32_t>(count), 0, 0, {}});
}

void Merges::Batch::append_word(size_t index, Buffer<uint32_t>& ids) const {
  const Word& word = words_[index];
  if (!word.places) return ids.append(&ids_[word.start + 1], word.count);
  uint32_t* out = ids.room(word.count);
  for (size_t place = 1; place <= word.count; place = next_[word.start + place])
    *out++ = ids_[word.start + place];
  ids.advance_to(out);
}

// Each symbol gets a key: the rank of its pair with the next, then its place.
void Merges::rank_symbols(Batch& batch) const {
  batch.active_.truncate(0);
  for (const Batch::Word& word : batch.words_.view()) {
    if (!word.places) continue;
    const uint32_t* const ids = &batch.ids_[word.start];
    uint32_t* const keys = batch.keys_.room(word.start + word.places) + word.start;
    uint8_t* const next = batch.next_.room(word.start + word.places) + word.start;
    uint8_t* const previous = batch.previous_.room(word.start + word.places) + word.start;
    for (size_t place = 0; place < word.places; place += 8) {
      const uint64_t places = 0x0706050403020100 + place * 0x0101010101010101;
      const uint64_t after = places + 0x0101010101010101,
                     before = places << 8 | static_cast<uint8_t>(place - 1);
      std::memcpy(next + place, &after, 8);
      std::memcpy(previous + place, &before, 8);
      std::fill_n(keys + place, 8, key_of(kNoRank, 0));
    }
    for (uint32_t place = 1; place < word.count; ++place) {
      const uint32_t left = ids[place] - first_symbol_, right = ids[place + 1] - first_symbol_;
      const uint32_t rank = (left | right) < 256 ? symbol_ranks_[left << 8 | right]
                                                 : rank_of(pair_of(ids[place], ids[place + 1]));
      keys[place] = key_of(rank, place);
    }
    batch.active_.push(word);
  }
}

// One merge is a chain of loads that miss the caches. So all words make one in each round, in three loops,
// each of which prefetches what the next will read.
void Merges::apply(Batch& batch) const {
  rank_symbols(batch);
  Batch::Word* const words = batch.active_.data();
  for (size_t active = batch.active_.size(); active;) {
    size_t kept = 0;
    for (size_t w = 0; w < active; ++w) {
      const uint32_t start = words[w].start, places = words[w].places,
                     best = lowest(&batch.keys_[start], places);
      __builtin_prefetch(merged_.data() + std::min<size_t>(rank_in(best), merged_.size()));
      words[kept].start = start;
      words[kept].places = places;
      words[kept].best = best;
      kept += rank_in(best) != kNoRank;
    }
    active = kept;
    for (Batch::Word* word = words; word < words + active; ++word) {
      uint32_t* const ids = &batch.ids_[word->start];
      uint8_t *const next = &batch.next_[word->start], *const previous = &batch.previous_[word->start];
      const uint32_t place = word->best & 0xFF, id = merged_[rank_in(word->best)];
      const uint32_t gone = next[place], before = previous[place], after = next[gone];
      const uint64_t left = pair_of(ids[before], id), right = pair_of(id, ids[after]);
      prefetch(left);
      prefetch(right);
      word->before = before;
      word->pairs[0] = left;
      word->pairs[1] = right;
      batch.keys_[word->start + gone] = key_of(kNoRank, 0);
      ids[place] = id;
      next[place] = after;
      previous[after] = place;
    }
    for (const Batch::Word* word = words; word < words + active; ++word) {
      const uint32_t place = word->best & 0xFF;
      batch.keys_[word->start + word->before] = key_of(rank_of(word->pairs[0]), word->before);
      batch.keys_[word->start + place] = key_of(rank_of(word->pairs[1]), place);
    }
  }
}

// In place. Returns how many are left.
size_t Merges::apply_long(uint32_t* symbols, size_t count) const {
  std::vector<uint32_t> ids;
  for (size_t window = 2048; !apply_in_windows({symbols, count}, window, ids);) window *= 4;
  return std::copy(ids.begin(), ids.end(), symbols) - symbols;
}

// A list of tokens is what BPE makes of a word if each two neighbours are what it makes of those two alone.
// So a long word is merged a window at a time, each from the start of the last token that was kept. If that
// token comes out again, the windows agree. If not, this fails, and a wider window is tried.
bool Merges::apply_in_windows(View<uint32_t> symbols, size_t window, std::vector<uint32_t>& ids) const {
  ids.clear();
  for (size_t start = 0, overlap = 0;;) {
    const size_t size = std::min(window, symbols.size - start);
    const std::vector<Token> tokens = apply_with_heap({symbols.data + start, size});
    if (overlap && tokens[0].end != overlap) return false;
    const bool last = start + size == symbols.size;
    size_t kept = tokens.size();
    while (!last && kept && tokens[kept - 1].end > size - size / 8) --kept;
    for (size_t i = overlap ? 1 : 0; i < kept; ++i) ids.push_back(tokens[i].id);
    if (last) return true;
    if (kept < 2) return false;
    start += tokens[kept - 2].end;
    overlap = tokens[kept - 1].end - tokens[kept - 2].end;
  }
}

std::vector<Merges::Token> Merges::apply_with_heap(View<uint32_t> symbols) const {
  struct Link {
    uint32_t id, previous, next, rank;
  };
  const uint32_t count = symbols.size;
  std::vector<Link> links(count);
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> queue;  // a rank, then a place
  auto rank_pair = [&](uint32_t place) {
    Link& link = links[place];
    link.rank = link.next < count ? rank_of(pair_of(link.id, links[link.next].id)) : kNoRank;
    if (link.rank != kNoRank) queue.push(uint64_t{link.rank} << 32 | place);
  };
  for (uint32_t place = 0; place < count; ++place)
    links[place] = {symbols[place], place - 1, place + 1, kNoRank};
  for (uint32_t place = 0; place < count; ++place) rank_pair(place);
  while (!queue.empty()) {
    const uint32_t place = queue.top(), rank = queue.top() >> 32;
    queue.pop();
    Link& link = links[place];
    if (link.rank != rank) continue;
    Link& gone = links[link.next];
    gone.rank = kNoRank;
    link.id = merged_[rank];
    link.next = gone.next;
    if (link.next < count) links[link.next].previous = place;
    rank_pair(place);
    if (place) rank_pair(link.previous);
  }
  std::vector<Token> tokens;
  for (uint32_t place = 0; place < count; place = links[place].next)
    tokens.push_back({links[place].id, links[place].next});
  return tokens;
}

}  // namespace tok
