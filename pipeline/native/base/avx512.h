// Sixty-four bytes at a time, on Ice Lake, Zen 4 and later. A comparison gives its bits directly.
#pragma once

#include "base/lanes.h"

#ifdef TOK_SSE2
// GCC 12 takes the lanes that its own intrinsics leave undefined for a mistake.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

// For a function that is called only if has_avx512().
#define TOK_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")))

namespace tok {

// Every processor with VBMI2 has the rest. A build with TOK_NO_AVX512 tests the paths of those without.
inline bool has_avx512() {
#ifdef TOK_NO_AVX512
  return false;
#else
  return __builtin_cpu_supports("avx512vbmi2") && has_avx2();
#endif
}

// 0 to 63.
TOK_AVX512 inline __m512i byte_places() {
  return _mm512_set_epi64(0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
                          0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
}

TOK_AVX512 inline void store_places(__m128i places, __m512i block, uint32_t* out) {
  _mm512_storeu_si512(out, _mm512_add_epi32(_mm512_cvtepu8_epi32(places), block));
}

// Appends the place of each bit, counted from `first`. It writes up to 32 too many.
TOK_AVX512 inline uint32_t* append_places(uint64_t mask, uint32_t first, uint32_t* out) {
  const __m512i block = _mm512_set1_epi32(first);
  const __m512i places = _mm512_mask_compress_epi8(block, mask, byte_places());
  const size_t count = __builtin_popcountll(mask);
  store_places(_mm512_castsi512_si128(places), block, out);
  store_places(_mm512_extracti32x4_epi32(places, 1), block, out + 16);
  if (__builtin_expect(count > 32, 0)) {
    store_places(_mm512_extracti32x4_epi32(places, 2), block, out + 32);
    store_places(_mm512_extracti32x4_epi32(places, 3), block, out + 48);
  }
  return out + count;
}

}  // namespace tok
#endif
