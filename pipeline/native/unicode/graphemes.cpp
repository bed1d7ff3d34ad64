#include "unicode/graphemes.h"

#include "unicode/tables.h"

namespace tok::unicode {

constexpr uint32_t kZeroWidthJoiner = 0x200D;

Graphemes::Graphemes() {
  table_.mark(kJoiningRanges, kJoining);
  table_.mark(kPrependRanges, kPrepend);
  table_.mark(kControlRanges, kControl);
  table_.mark(kHangulLeadRanges, kHangulLead);
  table_.mark(kTakesVowelRanges, kTakesVowel);
  table_.mark(kTakesTailRanges, kTakesTail);
  table_.mark(kPictureRanges, kPicture);
  table_.mark(kExtendsPictureRanges, kExtendsPicture);
  table_.mark(kConsonantRanges, kConsonant);
  table_.mark(kLinkerRanges, kLinker);
  table_.mark(kExtendsConjunctRanges, kExtendsConjunct);
}

bool Graphemes::starts_at(const uint8_t* begin, const uint8_t* at) const {
  if (at == begin) return true;
  const uint8_t* const previous = previous_utf8(at);
  const uint32_t left = code_at(previous), right = code_at(at);
  const uint16_t before = table_[left], after = table_[right];
  if (left == '\r' && right == '\n') return false;
  if ((before | after) & kControl) return true;
  if (after & kJoining || before & kPrepend || joins_hangul(before, right)) return false;
  if (after & kConsonant) return !follows_linked_consonant(begin, at);
  return !(after & kPicture && left == kZeroWidthJoiner && follows_picture(begin, previous));
}

bool Graphemes::joins_hangul(uint16_t before, uint32_t code) const {
  const uint16_t after = table_[code];
  if (after & kHangulLead || (code >= kFirstHangul && code <= kLastHangul)) return before & kHangulLead;
  if (after & kTakesVowel) return before & kTakesVowel;  // a vowel itself
  return after & before & kTakesTail;
}

bool Graphemes::follows_picture(const uint8_t* begin, const uint8_t* at) const {
  while (at > begin) {
    const uint16_t traits = traits_at(at = previous_utf8(at));
    if (!(traits & kExtendsPicture)) return traits & kPicture;
  }
  return false;
}

bool Graphemes::follows_linked_consonant(const uint8_t* begin, const uint8_t* at) const {
  for (bool linked = false; at > begin;) {
    const uint16_t traits = traits_at(at = previous_utf8(at));
    if (!(traits & kExtendsConjunct)) return linked && traits & kConsonant;
    linked = linked || traits & kLinker;
  }
  return false;
}

}  // namespace tok::unicode
