// Counting the learned pieces that no word of the sample is split into.
#pragma once

#include "learn/bpe/cells.h"
#include "learn/bpe/ranks.h"
#include "learn/crew.h"

namespace tok::bpe {

// The words as learning has left them.
struct MergedWords {
  const Words& words;
  const Cell* cells;
  const std::vector<uint16_t>& lengths;  // by symbol
  const std::vector<bool>& taken;        // by word: it was made a piece outright
};

// `ranks` has the symbols and then the pieces that were only taken whole, and `first_parts` is by rank.
int64_t count_unused(const MergedWords& merged, const Ranks& ranks, View<int64_t> first_parts, Crew& crew);

}  // namespace tok::bpe
