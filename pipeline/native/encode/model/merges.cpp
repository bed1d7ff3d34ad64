#include "encode/model/merges.h"

#include <queue>
#include <stdexcept>

#include "base/hash.h"

namespace tok {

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
