// Where one extended grapheme cluster ends and the next begins (Unicode's annex 29).
//
// Pairs of regional indicators are left out. They have eight bytes, and `Precompiled`, the only user, treats
// a cluster of six or more as it would treat its characters one by one.
#pragma once

#include "text/texts.h"
#include "unicode/code_table.h"

namespace tok::unicode {

class Graphemes {
 public:
  Graphemes();

  // False if these two characters cannot be the first two of a cluster of under six bytes.
  bool may_open_short(uint32_t first, uint32_t second) const {
    return table_[second] & kJoining || table_[first] & kPrepend || first == '\r';
  }
  // `at` is a character's first byte, within valid UTF-8 that starts at `begin`.
  bool starts_at(const uint8_t* begin, const uint8_t* at) const;

 private:
  enum Trait : uint16_t {
    kJoining = 1,  // Extend, ZWJ and SpacingMark
    kPrepend = 2,
    kControl = 4,
    kHangulLead = 8,
    kTakesVowel = 16,
    kTakesTail = 32,
    kPicture = 64,
    kExtendsPicture = 128,
    kConsonant = 256,
    kLinker = 512,
    kExtendsConjunct = 1024,
  };
  uint16_t traits_at(const uint8_t* at) const { return table_[next_utf8(at)]; }
  bool joins_hangul(uint16_t before, uint32_t code) const;
  bool follows_picture(const uint8_t* begin, const uint8_t* at) const;
  bool follows_linked_consonant(const uint8_t* begin, const uint8_t* at) const;

  CodeTable<uint16_t> table_;
};

}  // namespace tok::unicode
