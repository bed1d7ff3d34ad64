// The kinds of characters that the rules tell apart, and ways to go through a text. Every text here has
// padding behind it, as those in Texts do.
#pragma once

#include "base/lanes.h"
#include "text/texts.h"
#include "unicode/code_table.h"

namespace tok::quality {

enum Kind : uint16_t {
  kUpper = 1,  // a letter without case is both
  kLower = 2,
  kDigit = 4,  // of ASCII
  kSpace = 8,
  kPunctuation = 16,
  kTerminal = 32,  // ends a sentence
  kEdge = 64,      // is a word of its own at either end of one
  kQuote = 128,
  kSymbol = 256,    // outside ASCII, such as an emoji; is a word of its own anywhere
  kUnspaced = 512,  // of a script that has no spaces between words

  kLetter = kUpper | kLower,
};

// Reads valid UTF-8.
class Kinds {
 public:
  static const Kinds& shared();

  uint16_t of(uint32_t code) const { return code < 128 ? ascii_[code] : table_[code]; }
  uint16_t next(const uint8_t*& at) const { return of(next_utf8(at)); }
  uint16_t at(const uint8_t* at) const { return next(at); }
  uint16_t before(const uint8_t* end) const { return at(previous_utf8(end)); }

  // Returns the text without the white space at its ends.
  Bytes stripped(Bytes text) const;
  bool has_unspaced(Bytes text) const;

 private:
  Kinds();

  unicode::CodeTable<uint16_t> table_;
  uint16_t ascii_[128];
};

inline std::string_view chars_of(Bytes text) { return {reinterpret_cast<const char*>(text.data), text.size}; }

inline bool starts_with(Bytes text, std::string_view start) {
  return text.size >= start.size() && !std::memcmp(text.data, start.data(), start.size());
}

inline bool ends_with(Bytes text, std::string_view end) {
  return text.size >= end.size() && !std::memcmp(text.end() - end.size(), end.data(), end.size());
}

// Calls on_place(at) for each byte of the text whose lane is true in test(at), which is given every 16th
// byte.
template <class Test, class OnPlace>
void for_places(Bytes text, Test test, OnPlace on_place) {
  for (const uint8_t* block = text.begin(); block < text.end(); block += sizeof(Lanes))
    for (uint64_t places = bits(test(block)); places; places &= places - 1)
      if (const uint8_t* at = block + __builtin_ctzll(places); at < text.end()) on_place(at);
}

// Returns what count_characters does, faster where most are ASCII.
inline size_t length_of(Bytes text) {
  size_t length = text.size;
  for_places(
      text, [](const uint8_t* at) { return between(load<Lanes>(at), 0x80, 0xBF); },
      [&](const uint8_t*) { --length; });
  return length;
}

// Calls on_line(line) for each line, without its LF. An LF at the very end begins no line.
template <class OnLine>
void for_lines(Bytes text, OnLine on_line) {
  for (size_t start = 0; start < text.size;) {
    const size_t end = std::min(chars_of(text).find('\n', start), text.size);
    on_line(Bytes{text.data + start, end - start});
    start = end + 1;
  }
}

}  // namespace tok::quality
