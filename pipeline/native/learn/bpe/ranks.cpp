#include "learn/bpe/ranks.h"

#include <numeric>

namespace tok::bpe {

void Ranks::merge(Bytes word, std::vector<uint32_t>& ends, size_t fewest, Scratch& scratch) const {
  using Token = Scratch::Token;
  auto& tokens = scratch.tokens;
  auto& heap = scratch.heap;
  const uint32_t count = ends.size();
  tokens.clear();
  heap.clear();
  for (uint32_t i = 0; i < count; ++i) tokens.push_back({i ? ends[i - 1] : 0, ends[i], i - 1, i + 1, kNone});
  const auto look_up = [&](uint32_t index) {
    Token& token = tokens[index];
    token.rank_with_next =
        token.after < count ? find({word.data + token.start, tokens[token.after].end - token.start}) : kNone;
    if (token.rank_with_next == kNone) return;
    heap.emplace_back(token.rank_with_next, index);
    std::push_heap(heap.begin(), heap.end(), std::greater<>());
  };
  for (uint32_t i = 0; i < count; ++i) look_up(i);

  for (size_t left = count; left > fewest && !heap.empty();) {
    std::pop_heap(heap.begin(), heap.end(), std::greater<>());
    const auto [rank, index] = heap.back();
    heap.pop_back();
    Token& token = tokens[index];
    if (token.rank_with_next != rank) continue;
    Token& absorbed = tokens[token.after];
    absorbed.rank_with_next = kNone;
    token.end = absorbed.end;
    token.after = absorbed.after;
    if (token.after < count) tokens[token.after].before = index;
    --left;
    look_up(index);
    if (index) look_up(token.before);
  }
  ends.clear();
  for (uint32_t i = 0; i < count; i = tokens[i].after) ends.push_back(tokens[i].end);
}

uint32_t Ranks::first_part(Bytes piece, Scratch& scratch) const {
  std::vector<uint32_t> ends(piece.size);
  std::iota(ends.begin(), ends.end(), 1);
  merge(piece, ends, 2, scratch);
  return ends.size() == 2 ? ends[0] : 0;
}

}  // namespace tok::bpe
