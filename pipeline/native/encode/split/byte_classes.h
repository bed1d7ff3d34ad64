// What kind each of 64 bytes is, as bit masks. Splitters find their cuts from shifts of these.
#pragma once

#include "encode/split/splitter.h"

namespace tok {

// The first eleven are ASCII or barriers. Control characters have no class.
struct ByteClasses {
  uint64_t space, line_end, blank;  // blank is a tab, a vertical tab or a form feed
  uint64_t letter, upper, digit;
  uint64_t punctuation, apostrophe, slash;
  uint64_t barrier, seam;
  uint64_t wide;         // every byte of the other characters
  uint64_t wide_spaces;  // the first byte of those that are white space, and of a few that are not
  uint64_t wide_signs;   // the first byte of those in the main blocks of punctuation
};

// Fills classes[0] for the 64 bytes before `at`, with no class if they do not exist, and one for each block.
void classify(const uint8_t* at, bool opens_stream, size_t blocks, ByteClasses* classes);

// A mask, as seen from the byte `count` places further on.
inline uint64_t behind(uint64_t mask, uint64_t earlier, int count = 1) {
  return mask << count | earlier >> (64 - count);
}

// A mask, as seen from the byte before.
inline uint64_t ahead(uint64_t mask, uint64_t later) { return mask >> 1 | later << 63; }

// Cuts at `inner`, and around barriers.
inline Cuts with_barriers(uint64_t inner, const ByteClasses& before, const ByteClasses& here) {
  const uint64_t breaks = inner | here.barrier | behind(here.barrier, before.barrier);
  return {breaks & ~here.seam, breaks};
}

}  // namespace tok
