// A text as the words that the rules count. The thresholds were set on spaCy's words, so as there, a mark of
// punctuation is a word, "don't" is two and a URL is one. tests/twins/quality.py has the same on one page.
#pragma once

#include "quality/characters.h"

namespace tok::quality {

struct Word {
  uint64_t hash;
  uint32_t length;  // in characters
  bool has_letter;
  bool is_punctuation;
  bool is_terminal;  // it is one mark, which ends a sentence
};

// Returns the hash that Word has. It may read 16 bytes past the end.
uint64_t hash_word(Bytes word);

// One thread's room for words.
class Words {
 public:
  // The text must be followed by white space or Texts::kEnd. The result lasts until the next call.
  View<Word> of(Bytes text);

 private:
  void split(const uint8_t* begin, const uint8_t* end);
  void split_inside(const uint8_t* begin, const uint8_t* end);
  size_t prefix_size(Bytes text) const;
  size_t suffix_size(Bytes text) const;
  size_t infix_size(const uint8_t* at, const uint8_t* end, uint16_t before) const;
  bool is_address(Bytes text) const;
  Word word_of(Bytes text) const;

  const Kinds& kinds_ = Kinds::shared();
  Buffer<Word> words_, suffixes_;
};

}  // namespace tok::quality
