#include "clean/words.h"

#include "unicode/classes.h"
#include "unicode/tables.h"

namespace tok {
namespace {

constexpr uint32_t kBeginsWord = 1u << 31;
constexpr uint64_t kLetterBase = 0x100000001B3;
// Thai and Lao, Myanmar, Khmer, kana, and the Han characters
constexpr unicode::Range kWithoutSpaces[] = {{0x0E00, 0x0EFF}, {0x1000, 0x109F},  {0x1780, 0x17FF},
                                             {0x3040, 0x30FF}, {0x3400, 0x9FFF},  {0xF900, 0xFAFF},
                                             {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF}};

// For a character of a word, its lower case, and 0 for any other.
unicode::CodeTable<uint32_t> make_folding() {
  using namespace unicode;
  CodeTable<uint32_t> table;
  const auto keep = [&](const auto& ranges) {
    for (const Range& range : ranges)
      for (uint32_t code = range.first; code <= range.last; ++code) table.at(code) = code;
  };
  keep(kUpperRanges), keep(kLowerRanges), keep(kCaselessRanges), keep(kNumberRanges);
  for (const Mapping& row : kLowerCases)
    if (table[row.code]) table.at(row.code) = row.a;
  table.at(U'ς') = U'σ';
  for (const Range& range : kWithoutSpaces)
    for (uint32_t code = range.first; code <= range.last; ++code)
      if (table[code]) table.at(code) |= kBeginsWord;
  keep(kMarkRanges);
  return table;
}

}  // namespace

void FoldedWords::read(Bytes text) {
  static const unicode::CodeTable<uint32_t> folding = make_folding();
  sums_.truncate(0);
  uint64_t sum = 0, word = 0;
  bool inside = false, alone = false;  // `alone`: the word's letter is of a script without spaces
  const auto end_word = [&] { sums_.push(sum = sum * kBase + mix(std::exchange(word, 0))); };
  sums_.push(0);
  const unicode::Classes& classes = unicode::Classes::shared();
  for (const uint8_t* at = text.begin(); at < text.end();) {
    const uint32_t code = next_utf8(at), folded = folding[code];
    const bool begins = folded & kBeginsWord;
    if (inside && (!folded || begins || (alone && !(classes.of(code) & unicode::kMark)))) {
      end_word();
      alone = false;
    }
    inside = folded;
    alone |= begins;
    if (inside) word = (word + (folded & ~kBeginsWord)) * kLetterBase;
  }
  if (inside) end_word();
}

uint64_t FoldedWords::power_of(size_t length) {
  uint64_t power = 1;
  while (length--) power *= kBase;
  return power;
}

}  // namespace tok
