// The regular expressions that byte-level vocabularies split by, written out by hand.
#pragma once

#include "encode/split/splitter.h"

namespace tok {

// tok/vocab/engines/patterns.py has the expression that each setting stands for.
struct Pattern {
  enum class Family { kGpt2, kLlama3, kO200k, kDeepSeek };
  // Which spellings of 's, 't, 're, 've, 'm, 'll and 'd count. Folding case also takes the long s for an s.
  enum class Contractions { kNone, kLower, kAscii, kFolded };

  Family family;
  Contractions contractions;
  size_t digits;  // the most in one word; 0 for any number
  bool marks;     // combining marks count as letters, in the family of Llama 3
};

// The end of the word that starts at `at`, in valid UTF-8 that goes on until `end`.
const uint8_t* word_end(const Pattern& pattern, const uint8_t* at, const uint8_t* end);

// Calls emit(word, size) for each word. Together they are the whole text.
template <class Emit>
void for_each_word(const Pattern& pattern, const uint8_t* begin, const uint8_t* end, Emit&& emit) {
  while (begin < end) {
    const uint8_t* const next = word_end(pattern, begin, end);
    emit(begin, static_cast<size_t>(next - begin));
    begin = next;
  }
}

class PatternSplitter : public Splitter {
 public:
  explicit PatternSplitter(Pattern pattern) : pattern_(pattern) {}

  std::unique_ptr<Splitter> clone() const override { return std::make_unique<PatternSplitter>(*this); }
  void cut(const uint8_t* at, bool opens_stream, size_t blocks, Cuts* cuts) const override;
  void split(Bytes chunk, std::vector<Bytes>& words) override;

 private:
  Pattern pattern_;
};

}  // namespace tok
