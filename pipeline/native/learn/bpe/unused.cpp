// The cells hold each word's tokens, but for the merges of the pieces that were only taken whole. A filter of
// those pairs tells the few words that must be merged further.
#include "learn/bpe/unused.h"

namespace tok::bpe {
namespace {

constexpr size_t kFewestWords = 16'000;  // for a thread

class PairFilter {
 public:
  void add(uint32_t left, uint32_t right) { bits_[bit_of(left, right)] = true; }
  bool may_have(uint32_t left, uint32_t right) const { return bits_[bit_of(left, right)]; }

 private:
  static constexpr int kBits = 22;
  static size_t bit_of(uint64_t left, uint64_t right) {
    return (left << 32 | right) * 0x9E3779B97F4A7C15 >> (64 - kBits);
  }
  std::vector<bool> bits_ = std::vector<bool>(1 << kBits);
};

// By rank, whether the piece is a token of one of the words from `first` to before `last`.
std::vector<uint8_t> used_by(const MergedWords& merged, size_t first, size_t last, const Ranks& ranks,
                             const PairFilter& further) {
  const uint16_t* const lengths = merged.lengths.data();
  std::vector<uint8_t> used(ranks.size());
  std::vector<uint32_t> ends;
  Ranks::Scratch scratch;
  for (size_t index = first; index < last; ++index) {
    const Bytes word = merged.words[index];
    if (merged.taken[index]) {
      used[ranks.find(word)] = true;
      continue;
    }
    const Cell* const cells = merged.cells + first_cell_of(merged.words, index);
    bool merges = false;
    ends.clear();
    for (uint32_t at = 0, end; at < word.size; at = end) {
      ends.push_back(end = at + lengths[cells[at].symbol()]);
      merges |= further.may_have(cells[at].symbol(), cells[end].symbol());
    }
    if (merges) ranks.merge(word, ends, 1, scratch);
    uint32_t start = 0;
    for (uint32_t end : ends) {
      const uint32_t symbol = cells[start].symbol();
      used[lengths[symbol] == end - start ? symbol : ranks.find({word.data + start, end - start})] = true;
      start = end;
    }
  }
  return used;
}

}  // namespace

int64_t count_unused(const MergedWords& merged, const Ranks& ranks, View<int64_t> first_parts, Crew& crew) {
  PairFilter further;
  for (uint32_t id = merged.lengths.size(); id < ranks.size(); ++id) {
    const Bytes piece = ranks[id];
    if (const size_t cut = first_parts[id])
      further.add(ranks.find({piece.data, cut}), ranks.find({piece.data + cut, piece.size - cut}));
  }
  const size_t words = merged.words.ends.size();
  std::vector<std::vector<uint8_t>> used(crew.parts_for(words, kFewestWords));
  crew.run_ranges(words, used.size(), [&](size_t part, size_t first, size_t last) {
    used[part] = used_by(merged, first, last, ranks, further);
  });
  int64_t unused = 0;
  for (size_t id = 256; id < ranks.size(); ++id)
    unused += std::none_of(used.begin(), used.end(), [&](const auto& in_part) { return in_part[id]; });
  return unused;
}

}  // namespace tok::bpe
