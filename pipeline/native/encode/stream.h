// A block of documents on its way to ids: stretches of valid UTF-8, and between them bytes that UTF-8 never
// uses.
//
// Nothing looks across such a barrier. A stream ends with kEnd, and Texts::kPadding spaces follow it.
#pragma once

#include "base/lanes.h"
#include "text/texts.h"

namespace tok {

constexpr uint8_t kSeam = 0xFD;   // a place where the text is split, and nothing more
constexpr uint8_t kAdded = 0xFE;  // stands for an added token
constexpr uint8_t kEnd = Texts::kEnd;

inline bool is_barrier(uint8_t byte) { return byte >= kSeam; }
inline Truths barriers(Lanes lanes) { return between(lanes, kSeam, kEnd); }

struct Stream {
  Bytes text;
  View<uint32_t> added;  // the id of each kAdded
};

// For 64 bytes, those that wanted(16 bytes) marks.
template <class Wanted>
uint64_t mark_block(const uint8_t* block, Wanted wanted) {
  return bits(wanted(block)) | bits(wanted(block + 16)) << 16 | bits(wanted(block + 32)) << 32 |
         bits(wanted(block + 48)) << 48;
}

// Calls handle(at) for each byte that marked(64 bytes) has a bit for. It returns where to go on, beyond `at`.
template <class Marked, class Handle>
void scan_blocks(Bytes text, Marked marked, Handle handle) {
  const uint8_t* resume = text.begin();
  for (const uint8_t* block = resume; block < text.end(); block = std::max(block + 64, resume)) {
    for (uint64_t found = marked(block); found; found &= found - 1) {
      const uint8_t* const at = block + __builtin_ctzll(found);
      if (at >= resume && at < text.end()) resume = handle(at);
    }
  }
}

// The same, for a test of 16 bytes.
template <class Wanted, class Handle>
void scan(Bytes text, Wanted wanted, Handle handle) {
  scan_blocks(text, [&](const uint8_t* block) { return mark_block(block, wanted); }, handle);
}

// Calls visit(begin, end) for each stretch that is not empty.
template <class Visit>
void for_each_stretch(Bytes text, Visit visit) {
  const uint8_t* begin = text.begin();
  scan(
      text, [](const uint8_t* at) { return barriers(load<Lanes>(at)); },
      [&](const uint8_t* barrier) {
        if (barrier > begin) visit(begin, barrier);
        return begin = barrier + 1;
      });
}

}  // namespace tok
