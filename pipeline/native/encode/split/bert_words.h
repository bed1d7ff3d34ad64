// BERT's normalizer and pre-tokenizer in one pass, exactly as `tokenizers` 0.23 has them.
//
// A chunk is an ASCII punctuation mark, a common Chinese character, or a run of anything else up to one of
// those or ASCII white space. Nothing in normalizing reaches across such a boundary.
#pragma once

#include "encode/split/splitter.h"
#include "unicode/code_table.h"

namespace tok {

struct Normalizer {
  bool clean_text, handle_chinese_chars, strip_accents, lowercase;
};

class BertSplitter : public Splitter {
 public:
  explicit BertSplitter(Normalizer normalizer);
  BertSplitter(const BertSplitter& other) : BertSplitter(other.normalizer_) {}

  std::unique_ptr<Splitter> clone() const override { return std::make_unique<BertSplitter>(*this); }
  void cut(const uint8_t* at, bool opens_stream, size_t blocks, Cuts* cuts) const override;
  void split(Bytes chunk, std::vector<Bytes>& words) override {
    each_word(chunk, [&](Bytes word, size_t) { words.push_back(word); });
  }
  bool words_are_chunks() const override { return false; }

  // Calls visit(bytes, characters) for each normalized word of valid UTF-8.
  template <class Visit>
  void each_word(Bytes text, Visit visit) {
    run(text, true);
    for (const Word& word : words_) visit(Bytes{out_.data() + word.start, word.size}, word.characters);
  }

  // The text normalized, and not split.
  Bytes normalize(Bytes text) {
    run(text, false);
    return out_.view();
  }

 private:
  struct Word {
    size_t start, size, characters;
  };

  void run(Bytes text, bool splitting);
  void decompose(uint32_t code);
  void order(uint32_t code);
  void flush_marks();
  void lower(uint32_t code);
  void place(uint32_t code);
  void end_word();

  Normalizer normalizer_;
  unicode::CodeTable<uint8_t> traits_;  // those that matter under this normalizer
  uint8_t plain_ascii_[128];  // the normal form of an ASCII character that only continues a word, else 0

  bool splitting_ = true;
  Buffer<uint8_t> out_;
  std::vector<Word> words_;
  std::vector<std::pair<uint8_t, uint32_t>> marks_;
  size_t word_start_ = 0, characters_ = 0;
};

}  // namespace tok
