// MinHash (Broder, 1997) over shingles of words. Two signatures agree in a place as often as a shingle of
// either document is in both.
#pragma once

#include "text/texts.h"

namespace tok {

constexpr size_t kMinHashes = 128, kShingleWords = 5;
// With fewer words, no pair that differs in a word is 80% alike, so the words say little that symbols do not.
constexpr size_t kShortWords = 13;

// kMinHashes values for each document: the low 16 bits of each least hash. A document that is shorter than a
// shingle is one shingle, and one with no words at all matches only its own exact text. In one of fewer than
// kShortWords, each shingle also stands for all of its symbols.
void min_hashes(const Texts& texts, uint16_t* out);

}  // namespace tok
