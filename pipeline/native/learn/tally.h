// Distinct words with their counts, added up block by block within a budget of memory.
#pragma once

#include <map>

#include "base/pages.h"
#include "text/texts.h"

namespace tok {

// Distinct words, how often each was seen, and in how many documents.
template <template <class> class Array>
struct WordsOf {
  Array<uint8_t> text;
  Array<int64_t> ends, counts, documents;

  Bytes operator[](size_t i) const {
    const int64_t start = i ? ends[i - 1] : 0;
    return {&text[start], static_cast<size_t>(ends[i] - start)};
  }
};
using Words = WordsOf<Buffer>;
using WordsView = WordsOf<View>;

void append(Words& words, Bytes word, int64_t count, int64_t documents);

// Each word goes to the share that its hash gives it, and they keep their order there.
std::vector<Words> shares_of(const Words& words, size_t count);

// The words that lie at `points` even steps through the text, if each is written as often as it was seen.
// In the result, a word's count is the number of points in it.
Words draw_evenly(const Words& words, size_t points);

class Tally {
 public:
  // What a word and each of its bytes may cost in memory. Dropping words follows these figures, not the
  // allocator, so that it is the same on every machine.
  struct Price {
    size_t word, byte;
  };
  static constexpr Price kOwnPrice{80, 2};

  uint32_t index_of(Bytes word);         // adds a new word, with counts of zero
  uint32_t number_of(Bytes word) const;  // its index plus one, or 0
  void add(WordsView words, size_t budget_bytes);
  int64_t documents_of(Bytes word) const;
  void keep_commonest(size_t budget_bytes, Price price);

  // (2 × code point + whether it is inside a word) → count, over dropped words too.
  std::map<uint32_t, int64_t> letters() const;
  size_t size() const { return words.ends.size(); }
  size_t bytes(Price price) const { return size() * price.word + words.text.size() * price.byte; }

  Words words;
  int64_t dropped = 0;  // occurrences

 private:
  uint32_t index_of(Bytes word, uint32_t hash);
  size_t slot_of(Bytes word, uint32_t hash) const;  // where it is, or would go
  struct Slot {
    uint32_t hash, number;  // number is the index plus one
  };
  struct NewWord {
    uint32_t index, hash;  // the index is among the words that are being added
  };
  size_t end_of_stretch(WordsView more, size_t first, size_t budget_bytes) const;
  void add_known(WordsView more, size_t first, size_t last, Buffer<NewWord>& unknown);
  void add_new(WordsView more, View<NewWord> unknown);
  void insert(Slot slot);
  void reserve_slots(size_t words);

  LargeVector<Slot> table_ = LargeVector<Slot>(1024);
  std::vector<int64_t> dropped_letters_;
};

}  // namespace tok
