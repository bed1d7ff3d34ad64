#include "encode/split/byte_classes.h"

#include "base/blocks.h"

namespace tok {
namespace {

// U+0085, U+00A0, U+1680, U+2000 to U+200A, U+2028 to U+202F, U+205F and U+3000, each with a few neighbours.
template <class Block>
inline uint64_t wide_spaces(const Block& first, const uint8_t* at) {
  const Block second(at + 1), third(at + 2);
  const uint64_t in_80 = second.in(0x80, 0x80), lead_e2 = first.in(0xE2, 0xE2);
  return (first.in(0xC2, 0xC2) & (second.in(0x85, 0x85) | second.in(0xA0, 0xA0))) |
         (first.in(0xE1, 0xE1) & second.in(0x9A, 0x9A)) | (lead_e2 & second.in(0x81, 0x81)) |
         (lead_e2 & in_80 & (third.in(0x80, 0x8A) | third.in(0xA8, 0xAF))) |
         (first.in(0xE3, 0xE3) & in_80 & third.in(0x80, 0x80));
}

template <class Block>
inline void classify_blocks(const uint8_t* at, size_t blocks, ByteClasses* out) {
  for (const uint8_t* const end = at + 64 * blocks; at < end; at += 64, ++out) {
    __builtin_prefetch(at + kReadAheadBytes);
    const Block block(at);
    ByteClasses found{};
    found.space = block.in(' ', ' ');
    found.line_end = block.in('\n', '\n') | block.in('\r', '\r');
    found.blank = block.in('\t', '\r') & ~found.line_end;
    found.upper = block.in('A', 'Z');
    found.letter = found.upper | block.in('a', 'z');
    found.digit = block.in('0', '9');
    found.punctuation = block.in('!', '~') & ~found.letter & ~found.digit;
    found.apostrophe = block.in('\'', '\'');
    found.slash = block.in('/', '/');
    if (const uint64_t high = block.in(0x80, 0xFF)) {
      found.barrier = block.in(kSeam, kEnd);
      found.seam = block.in(kSeam, kSeam);
      found.wide = high & ~found.barrier;
      found.wide_signs = block.in(0xC2, 0xC2) | block.in(0xE2, 0xE2) | block.in(0xEF, 0xEF);
      if (found.wide_signs | block.in(0xE1, 0xE3)) {
        found.wide_signs |= block.in(0xE3, 0xE3) & Block(at + 1).in(0x80, 0x80);
        found.wide_spaces = wide_spaces(block, at);
      }
    }
    *out = found;
  }
}

}  // namespace

void classify(const uint8_t* at, bool opens_stream, size_t blocks, ByteClasses* classes) {
  if (opens_stream) {
    *classes = {};
    classes++->barrier = ~uint64_t{0};
  } else {
    at -= 64;
    ++blocks;
  }
  with_widest_block([=](auto block_at) { classify_blocks<decltype(block_at(at))>(at, blocks, classes); });
}

}  // namespace tok
