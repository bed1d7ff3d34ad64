// The quick stage: the boundaries that two or three bytes prove, whatever stands around them.
//
// No expression looks behind, so what follows a boundary splits the same by itself. What precedes one does
// too, unless it ends in a run of white space that would have left its last character to the next word. So
// that character is cut off first. Contractions and groups of digits stay within chunks.
#include "encode/split/byte_classes.h"
#include "encode/split/pattern.h"
#include "unicode/classes.h"

namespace tok {
namespace {

using Family = Pattern::Family;

// The bytes of characters that are surely no white space, and the same seen from the next and the previous
// byte.
struct Solid {
  Solid(const ByteClasses& before, const ByteClasses& here, const ByteClasses& after) {
    const uint64_t spaces = here.wide_spaces, earlier = before.wide_spaces;
    const uint64_t inside_spaces = behind(spaces, earlier) | behind(spaces, earlier, 2);
    at = starts(here) & ~(here.wide & inside_spaces);
    const uint64_t last_of_before = starts(before) & ~(before.wide & (earlier << 1 | earlier << 2));
    previous = behind(at, last_of_before);
    next = ahead(at, starts(after));
  }
  static uint64_t starts(const ByteClasses& c) {
    return c.letter | c.digit | c.punctuation | (c.wide & ~c.wide_spaces);
  }

  uint64_t at, previous, next;
};

uint64_t gpt2_cuts(const ByteClasses& before, const ByteClasses& here, const Solid& solid) {
  const uint64_t white = here.space | here.line_end | here.blank;
  const uint64_t after_letter = behind(here.letter, before.letter),
                 after_digit = behind(here.digit, before.digit);
  const uint64_t after_punctuation = behind(here.punctuation, before.punctuation);
  const uint64_t after_apostrophe = behind(here.apostrophe, before.apostrophe);
  const uint64_t after_other_white = behind(here.line_end | here.blank, before.line_end | before.blank);
  return (white & (solid.previous | solid.next)) | (solid.at & after_other_white) |
         (here.punctuation & (after_letter | after_digit)) |
         (here.digit & (after_letter | after_punctuation)) |
         (here.letter & (after_digit | (after_punctuation & ~after_apostrophe)));
}

// For Llama 3's expression and its relatives.
template <Family kFamily>
uint64_t llama3_cuts(const ByteClasses& before, const ByteClasses& here, const Solid& solid,
                     bool single_digits) {
  // To DeepSeek's last expression a digit is nothing special. In O200K's, slashes go with the line end before
  // them.
  const uint64_t digit = kFamily == Family::kDeepSeek ? 0 : here.digit;
  const uint64_t after_digit = kFamily == Family::kDeepSeek ? 0 : behind(here.digit, before.digit);
  auto slashes = [](const ByteClasses& c) { return kFamily == Family::kO200k ? c.slash : 0; };
  auto opens_run = [&](const ByteClasses& c) { return c.space | (c.punctuation & ~slashes(c)); };

  const uint64_t after_letter = behind(here.letter, before.letter);
  const uint64_t after_punctuation = behind(here.punctuation, before.punctuation);
  const uint64_t after_blank = behind(here.blank, before.blank),
                 after_space = behind(here.space, before.space);
  // One punctuation mark goes with the letters behind it, unless it belongs to a run.
  const uint64_t after_run = after_punctuation & behind(opens_run(here), opens_run(before), 2);

  uint64_t cuts = (here.space | here.blank) & (solid.previous | solid.next);
  cuts |= here.line_end & (after_letter | after_digit);
  cuts |= solid.at & ~slashes(here) & behind(here.line_end, before.line_end);
  cuts |= digit &
          (after_letter | after_punctuation | after_space | after_blank | (single_digits ? after_digit : 0));
  cuts |= here.letter & (after_digit | after_run);
  cuts |= here.punctuation & (after_digit | after_blank);
  if (kFamily != Family::kO200k) return cuts | (here.punctuation & after_letter);
  // A contraction stays with its word, in any case.
  const uint64_t after_lower = after_letter & ~behind(here.upper, before.upper);
  return cuts | (here.punctuation & ~here.apostrophe & after_letter) |
         (here.upper & after_lower & ~behind(here.apostrophe, before.apostrophe, 2));
}

// In every family a word ends between a letter and what is neither a letter nor a mark, but for O200K's
// contractions. Where one of the two is not ASCII and a cut is likely, both are decoded.
template <Family kFamily>
uint64_t cuts_after_letters(const ByteClasses& before, const ByteClasses& here, const uint8_t* block,
                            const unicode::Classes& classes) {
  const uint64_t punctuation = here.punctuation & ~(kFamily == Family::kO200k ? here.apostrophe : 0);
  const uint64_t after_wide = behind(here.wide, before.wide);
  uint64_t likely = ((punctuation | here.digit | here.line_end) & after_wide) |
                    (here.wide_signs & (after_wide | behind(here.letter, before.letter)));
  uint64_t cuts = 0;
  for (; likely; likely &= likely - 1) {
    const uint8_t* const at = block + __builtin_ctzll(likely);
    const bool ends_word = classes.at(previous_utf8(at)) & unicode::kLetter &&
                           !(classes.at(at) & (unicode::kLetter | unicode::kMark));
    cuts |= ends_word ? likely & -likely : 0;
  }
  return cuts;
}

template <Family kFamily>
void cut_blocks(const uint8_t* at, const ByteClasses* classes, size_t blocks, bool single_digits,
                Cuts* cuts) {
  const unicode::Classes& unicode_classes = unicode::Classes::shared();
  for (size_t b = 0; b < blocks; ++b) {
    const ByteClasses &before = classes[b], &here = classes[b + 1];
    const Solid solid(before, here, classes[b + 2]);
    const uint64_t inner = kFamily == Family::kGpt2
                               ? gpt2_cuts(before, here, solid)
                               : llama3_cuts<kFamily>(before, here, solid, single_digits);
    cuts[b] = with_barriers(inner | cuts_after_letters<kFamily>(before, here, at + 64 * b, unicode_classes),
                            before, here);
  }
}

}  // namespace

void PatternSplitter::cut(const uint8_t* at, bool opens_stream, size_t blocks, Cuts* cuts) const {
  ByteClasses classes[kMostBlocks + 2];
  classify(at, opens_stream, blocks + 1, classes);
  const bool single_digits = pattern_.digits == 1;
  switch (pattern_.family) {
    case Family::kGpt2:
      return cut_blocks<Family::kGpt2>(at, classes, blocks, single_digits, cuts);
    case Family::kLlama3:
      return cut_blocks<Family::kLlama3>(at, classes, blocks, single_digits, cuts);
    case Family::kO200k:
      return cut_blocks<Family::kO200k>(at, classes, blocks, single_digits, cuts);
    case Family::kDeepSeek:
      return cut_blocks<Family::kDeepSeek>(at, classes, blocks, single_digits, cuts);
  }
}

}  // namespace tok
