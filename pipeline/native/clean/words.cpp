#include "clean/words.h"

#include <array>

#include "unicode/classes.h"
#include "unicode/tables.h"

namespace tok {
namespace {

constexpr uint32_t kBeginsWord = 1u << 31, kIsLetter = 1u << 30, kCode = kIsLetter - 1;
constexpr uint64_t kLetterBase = 0x100000001B3;
// Thai and Lao, Myanmar, Khmer, kana, and the Han characters
constexpr unicode::Range kWithoutSpaces[] = {{0x0E00, 0x0EFF}, {0x1000, 0x109F},  {0x1780, 0x17FF},
                                             {0x3040, 0x30FF}, {0x3400, 0x9FFF},  {0xF900, 0xFAFF},
                                             {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF}};

constexpr std::u32string_view kPunctuation = U".,;:!?", kWidePunctuation = U"。、，；：！？";

bool is_among(uint32_t code, std::u32string_view codes) { return codes.find(code) != codes.npos; }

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
  const auto mark_letters = [&](const auto& ranges) {
    for (const Range& range : ranges)
      for (uint32_t code = range.first; code <= range.last; ++code) table.at(code) |= kIsLetter;
  };
  mark_letters(kUpperRanges), mark_letters(kLowerRanges), mark_letters(kCaselessRanges);
  return table;
}

// Calls on_word(hash, has_letter) for each word, and on_other(code) for each character outside the words.
template <class OnWord, class OnOther>
void walk(Bytes text, const unicode::CodeTable<uint32_t>& folding, OnWord on_word, OnOther on_other) {
  uint64_t word = 0;
  uint32_t bits = 0;
  bool inside = false, alone = false;  // `alone`: the word's letter is of a script without spaces
  const auto end_word = [&] { on_word(mix(std::exchange(word, 0)), std::exchange(bits, 0) & kIsLetter); };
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
    bits |= folded;
    if (inside) word = (word + (folded & kCode)) * kLetterBase;
    if (!inside) on_other(code);
  }
  if (inside) end_word();
}

const unicode::CodeTable<uint32_t>& folding() {
  static const unicode::CodeTable<uint32_t> table = make_folding();
  return table;
}

const std::array<uint8_t, 128>& ascii_folding() {
  static const auto table = [] {
    std::array<uint8_t, 128> folded;
    for (uint32_t code = 0; code < folded.size(); ++code) folded[code] = folding()[code] & kCode;
    return folded;
  }();
  return table;
}

// Calls on_word(hash) as `walk` would, for the next words that are whole and in ASCII, and returns where the
// rest begins. It is faster for having no branch at a word's end.
template <class OnWord>
const uint8_t* walk_ascii(const uint8_t* at, const uint8_t* end, OnWord on_word) {
  constexpr size_t kBatch = 512;
  const std::array<uint8_t, 128>& ascii = ascii_folding();
  const uint8_t* const stop = at + std::min<size_t>(kBatch, end - at);
  const uint8_t* const start = at;
  uint64_t words[kBatch / 2 + 1], word = 0;
  size_t count = 0;
  for (bool inside = false; at < stop && *at < 128; ++at) {
    const uint64_t folded = ascii[*at];
    words[count] = word;
    count += inside & !folded;
    inside = folded;
    word = (word + folded) * (kLetterBase & -uint64_t{inside});
  }
  for (size_t i = 0; i < count; ++i) on_word(mix(words[i]));
  while (at > start && ascii[at[-1]]) --at;
  return at;
}

}  // namespace

void FoldedWords::read(Bytes text) {
  sums_.truncate(0);
  sums_.push(0);
  uint64_t sum = 0;
  const auto on_word = [&](uint64_t word, bool = false) { sums_.push(sum = sum * kBase + word); };
  for (const uint8_t* at = text.begin(); at < text.end();) {
    const uint8_t* const rest = walk_ascii(at, text.end(), on_word);
    at = std::find(rest, text.end(), ' ');
    walk({rest, size_t(at - rest)}, folding(), on_word, [](uint32_t) {});
  }
}

void count_lettered(Bytes text, Buffer<size_t>& counts) {
  counts.truncate(0);
  counts.push(0);
  size_t count = 0;
  walk(
      text, folding(), [&](uint64_t, bool has_letter) { counts.push(count += has_letter); }, [](uint32_t) {});
}

uint64_t hash_symbols(Bytes text) {
  const unicode::Classes& classes = unicode::Classes::shared();
  uint64_t state = 0, before_run = 0, words = 0;
  bool ends_clause = false;  // all since the last word is a sentence's punctuation
  const auto on_word = [&](uint64_t, bool) { ++words, ends_clause = true, before_run = state; };
  const auto on_other = [&](uint32_t code) {
    if (code <= ' ' || classes.of(code) & unicode::kSpace || is_among(code, kWidePunctuation)) {
      if (std::exchange(ends_clause, false)) state = before_run;
    } else {
      state = hash(state, words << 32 | code);
      ends_clause &= is_among(code, kPunctuation);
    }
  };
  walk(text, folding(), on_word, on_other);
  return ends_clause ? before_run : state;
}

uint64_t hash_letters(uint64_t key, Bytes text) {
  const unicode::CodeTable<uint32_t>& table = folding();
  const std::array<uint8_t, 128>& ascii = ascii_folding();
  // The letters are gathered, and hashed kBatch bytes at a time, wherever they lay in the text.
  constexpr size_t kBatch = 4096;
  uint8_t letters[2 * kBatch + 8];
  uint8_t* out = letters;
  uint64_t state = key;
  bool has_letters = false;
  for (const uint8_t* at = text.begin(); at < text.end();) {
    const uint8_t* const stop = at + std::min<size_t>(kBatch / 2, text.end() - at);
    while (at < stop) {
      if (stop - at >= 8 && !(load<uint64_t>(at) & 0x8080808080808080)) {
        for (int i = 0; i < 8; ++i) {
          const uint8_t folded = *out = ascii[*at++];
          out += folded != 0;
        }
      } else if (const uint32_t folded = table[next_utf8(at)] & kCode) {
        out = put_utf8(out, folded);
      }
    }
    has_letters |= out > letters;
    if (out >= letters + kBatch) {
      state = hash(state, quick_hash(letters, kBatch));
      out = std::copy(letters + kBatch, out, letters);
    }
  }
  return hash(state, has_letters ? quick_hash(letters, out - letters) : hash_symbols(text));
}

uint64_t FoldedWords::power_of(size_t length) {
  uint64_t power = 1;
  while (length--) power *= kBase;
  return power;
}

}  // namespace tok
