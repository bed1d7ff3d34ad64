// A document as the hashes of its words, with letter case, punctuation and white space folded away.
//
// A word is a run of letters, marks and numbers. In a script that is written without spaces, each letter
// begins a word. Stored signatures depend on these exact values.
#pragma once

#include "base/hash.h"
#include "text/texts.h"

namespace tok {

// One thread's room for a document's words. A hash of any run of them costs one multiplication.
class FoldedWords {
 public:
  static constexpr uint64_t kBase = 0x9E3779B97F4A7C15;

  // Reads valid UTF-8.
  void read(Bytes text);

  size_t size() const { return sums_.size() - 1; }
  // `power` is power_of(length).
  uint64_t run(size_t first, size_t length, uint64_t power) const {
    return mix(sums_[first + length] - sums_[first] * power);
  }
  static uint64_t power_of(size_t length);

 private:
  Buffer<uint64_t> sums_;  // before each word and after the last: the words so far, as digits in kBase
};

// Fills `counts` with how many words so far have a letter: before each word, and after the last.
void count_lettered(Bytes text, Buffer<size_t>& counts);

// A hash of each character that folding drops, with how many words precede it, or 0 if there is none. White
// space does not count, and nor does the punctuation that ends a clause: it follows a word, and a space or
// the end follows it.
uint64_t hash_symbols(Bytes text);

// A hash of the folded words' characters or, for a text that has no word, of its symbols. Leaving out where
// words end makes it ten times as fast as hashing them.
uint64_t hash_letters(uint64_t key, Bytes text);

}  // namespace tok
