// The classes of characters that the splitting patterns and added tokens speak of.
#pragma once

#include "text/texts.h"
#include "unicode/code_table.h"

namespace tok::unicode {

// Each character has exactly one of the first nine.
enum Class : uint16_t {
  kUpper = 1,     // \p{Lu} and \p{Lt}
  kLower = 2,     // \p{Ll}
  kCaseless = 4,  // \p{Lm} and \p{Lo}
  kMark = 8,
  kNumber = 16,
  kBlank = 32,  // \s, but for line ends
  kLineEnd = 64,
  kSymbol = 128,  // \p{P} and \p{S}
  kOther = 256,
  kNumeric = 512,  // to `Digits`, which knows a later Unicode than \p{N}
  kWord = 1024,    // to an added token's `single_word`
  kCjk = 2048,     // the Han and kana that DeepSeek sets apart

  kLetter = kUpper | kLower | kCaseless,
  kSpace = kBlank | kLineEnd,
};

// Reads valid UTF-8.
class Classes {
 public:
  static const Classes& shared();

  uint16_t of(uint32_t code) const { return table_[code] ^ kOther; }
  uint16_t next(const uint8_t*& at) const { return of(next_utf8(at)); }
  uint16_t at(const uint8_t* at) const { return next(at); }

  // Past the characters that have one of the `wanted` classes.
  const uint8_t* skip(const uint8_t* at, const uint8_t* end, uint16_t wanted) const {
    for (const uint8_t* ahead = at; at < end && next(ahead) & wanted;) at = ahead;
    return at;
  }
  const uint8_t* skip_back(const uint8_t* begin, const uint8_t* at, uint16_t wanted) const {
    while (at > begin && this->at(previous_utf8(at)) & wanted) at = previous_utf8(at);
    return at;
  }

 private:
  Classes();

  CodeTable<uint16_t> table_;  // kOther is inverted, so that empty pages have it
};

}  // namespace tok::unicode
