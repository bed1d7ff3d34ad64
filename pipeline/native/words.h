// BERT's normalizer and pre-tokenizer in one pass, exactly as `tokenizers` 0.23 has them.
#pragma once

#include <vector>

#include "texts.h"

namespace tok {

struct Normalizer {
  bool clean_text, handle_chinese_chars, strip_accents, lowercase;
};

// Holds scratch space, so each thread needs its own.
class WordSplitter {
 public:
  struct Word {
    size_t start, size, characters;
  };

  explicit WordSplitter(Normalizer normalizer);

  const Normalizer& normalizer() const { return normalizer_; }

  // Calls visit(bytes, characters) for each normalized word of valid UTF-8.
  template <class Visit>
  void each_word(Bytes text, Visit visit) {
    split(text);
    for (const Word& word : words_) visit(Bytes{out_.data() + word.start, word.size}, word.characters);
  }

 private:
  void split(Bytes text);
  void decompose(uint32_t code);
  void order(uint32_t code);
  void flush_marks();
  void lower(uint32_t code);
  void place(uint32_t code);
  void end_word();
  uint8_t traits(uint32_t code) const { return pages_[page_of_[code >> 8] << 8 | (code & 0xFF)]; }

  Normalizer normalizer_;
  std::vector<uint16_t> page_of_;  // the traits that matter under this normalizer, 256 code points a page
  std::vector<uint8_t> pages_;
  uint8_t plain_ascii_[128];  // the normal form of an ASCII character that only continues a word, else 0

  Buffer<uint8_t> out_;
  std::vector<Word> words_;
  std::vector<std::pair<uint8_t, uint32_t>> marks_;
  size_t word_start_ = 0, characters_ = 0;
};

}  // namespace tok
