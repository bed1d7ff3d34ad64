// Chooses the pieces that minimise the number of tokens under greedy longest match.
#pragma once

#include <string>

#include "encode/model/wordpiece.h"
#include "learn/tally.h"

namespace tok::wordpiece {

// What learn() needs for each word and each of its bytes, at the most.
constexpr Tally::Price kPrice{160, 64};

// Up to `size` pieces of two characters or more, the most useful first; inner ones begin with "##".
// `alphabet` holds the code points that are pieces already; words with any other character are ignored.
// The pieces of `old` are there from the start, and stay. The result is the same for any number of threads.
std::vector<std::string> learn(const Words& words, View<int64_t> alphabet, size_t size, int64_t min_count,
                               size_t threads, const WordPiece* old = nullptr);

}  // namespace tok::wordpiece
