// The counted words as letters, and a tree of every substring that two of them share.
//
// All places are sorted by their text, a character at a time. Each group that is still shared is a node.
#pragma once

#include "learn/crew.h"
#include "learn/tally.h"

namespace tok::wordpiece {

constexpr uint32_t kLongestShared = 32;

struct Word {
  int64_t full_weight;
  uint32_t first, length;  // in `letters`
};

// A shared substring of two characters or more. Its occurrences are sorted[first] to sorted[last - 1].
// Node 0 stands for none, and is the parent of those of two characters.
struct Node {
  uint32_t first, last, parent, length;
  int64_t value = 0;  // scratch for the learner
};

struct Substrings {
  LargeVector<uint32_t> letters;  // the words as indices in the alphabet plus one, each between two 0s
  LargeVector<Word> words;        // in alphabetical order of their first eight bytes
  LargeVector<uint32_t> sorted;   // indices in `letters`: first those that begin a word, then the others
  LargeVector<uint32_t> deepest;  // by letter: the node of the longest shared substring from there
  LargeVector<Node> nodes;
};

// Leaves out the words of one character, those seen less than `min_count` times, and those with a character
// that the alphabet lacks.
Substrings index_substrings(const Words& counted, View<int64_t> alphabet, int64_t min_count, Crew& crew);

}  // namespace tok::wordpiece
