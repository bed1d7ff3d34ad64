// Sixty-four bytes, and which of them lie in a range, as a bit for each. There is a kind of block for each
// width of vector, and with_widest_block runs one piece of code with the best that the processor has.
#pragma once

#include "base/avx512.h"

namespace tok {

struct BaselineBlock {
  explicit BaselineBlock(const uint8_t* at) { std::memcpy(lanes, at, sizeof lanes); }
  uint64_t in(uint8_t low, uint8_t high) const {
    uint64_t mask = 0;
    for (int k = 0; k < 4; ++k)
      mask |= bits(low == high ? lanes[k] == low : between(lanes[k], low, high)) << 16 * k;
    return mask;
  }
  Lanes lanes[4];
};

template <class Block>
struct BlockKind {
  Block operator()(const uint8_t* at) const { return Block(at); }
};

#ifdef TOK_SSE2
struct Avx2Block {
  TOK_AVX2 explicit Avx2Block(const uint8_t* at)
      : front(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at))),
        back(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(at + 32))) {}
  TOK_AVX2 uint64_t in(uint8_t low, uint8_t high) const {
    return half(front, low, high) | half(back, low, high) << 32;
  }
  TOK_AVX2 static uint64_t half(__m256i bytes, uint8_t low, uint8_t high) {
    const __m256i found = low == high
                              ? _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(low))
                              : _mm256_cmpgt_epi8(_mm256_set1_epi8(high - low + 1 - 128),
                                                  _mm256_add_epi8(bytes, _mm256_set1_epi8(128 - low)));
    return static_cast<uint32_t>(_mm256_movemask_epi8(found));
  }
  __m256i front, back;
};

struct Avx512Block {
  TOK_AVX512 explicit Avx512Block(const uint8_t* at) : bytes(_mm512_loadu_si512(at)) {}
  TOK_AVX512 uint64_t in(uint8_t low, uint8_t high) const {
    if (low == high) return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(low));
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(low)),
                                  _mm512_set1_epi8(high - low));
  }
  __m512i bytes;
};

template <class Run>
TOK_AVX2 __attribute__((flatten)) auto with_avx2_block(Run run) {
  return run(BlockKind<Avx2Block>());
}

template <class Run>
TOK_AVX512 __attribute__((flatten)) auto with_avx512_block(Run run) {
  return run(BlockKind<Avx512Block>());
}
#endif

template <class Run>
__attribute__((flatten)) auto with_baseline_block(Run run) {
  return run(BlockKind<BaselineBlock>());
}

// Returns run(block_at), where block_at(pointer) loads a block. A range must not hold all 256 bytes.
template <class Run>
auto with_widest_block(Run run) {
#ifdef TOK_SSE2
  if (has_avx512()) return with_avx512_block(run);
  if (has_avx2()) return with_avx2_block(run);
#endif
  return with_baseline_block(run);
}

}  // namespace tok
