// Unescaping one JSON string, for outline.cpp.
#pragma once

#include "base/lanes.h"
#include "text/escapes.h"

#ifdef TOK_SSE2
#include <immintrin.h>
#endif

namespace tok::json {

// Each copies 64 bytes, and marks the quotes, backslashes and control characters among them.
struct Baseline {
  static uint64_t copy_and_mark(const uint8_t* at, uint8_t* out) {
    uint64_t marks = 0;
    for (int i = 0; i < 64; i += 16) {
      const auto lanes = load<Lanes>(at + i);
      std::memcpy(out + i, &lanes, 16);
      marks |= bits((lanes == '"') | (lanes == '\\') | between(lanes, 0, 0x1F)) << i;
    }
    return marks;
  }
  static void copy(const uint8_t* at, uint8_t* out) { std::memcpy(out, at, 64); }
};

#ifdef TOK_SSE2
struct Avx2 {
  TOK_AVX2 static uint64_t copy_and_mark(const uint8_t* at, uint8_t* out) {
    uint64_t marks = 0;
    for (int i = 0; i < 64; i += 32) {
      const __m256i lanes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at + i));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + i), lanes);
      // Flipping bit 1 turns a quote into 0x20, and keeps the control characters below it.
      const __m256i flipped = _mm256_xor_si256(lanes, _mm256_set1_epi8(2));
      const __m256i low = _mm256_cmpeq_epi8(_mm256_min_epu8(flipped, _mm256_set1_epi8(0x20)), flipped);
      const __m256i found = _mm256_or_si256(low, _mm256_cmpeq_epi8(lanes, _mm256_set1_epi8('\\')));
      marks |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(found))} << i;
    }
    return marks;
  }
  TOK_AVX2 static void copy(const uint8_t* at, uint8_t* out) {
    for (int i = 0; i < 64; i += 32)
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + i),
                          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at + i)));
  }
};
#endif

// From just past a string's opening quote to just past its closing one; null for a bad string. It may read up
// to `readable`, and write 128 bytes too many. One set of marks serves all the escapes among 64 bytes:
// looking again after each escape would make every step wait for the one before.
template <class Vectors>
const uint8_t* copy_string(const uint8_t* at, const uint8_t* end, const uint8_t* readable, uint8_t*& cursor) {
  uint8_t* out = cursor;
  while (at < end && readable - at >= 128) {
    const uint8_t *const first = at, *const last = at + 64;
    for (uint64_t marks = Vectors::copy_and_mark(at, out); marks;) {
      const uint8_t* const mark = first + __builtin_ctzll(marks);
      if (mark >= end || *mark < 0x20) return nullptr;
      out += mark - at;
      if (*mark == '"') return cursor = out, mark + 1;
      if (!(at = unescape(mark + 1, end, out))) return nullptr;
      if (at >= last) break;
      marks &= ~uint64_t{0} << (at - first);
      Vectors::copy(at, out);
    }
    if (at < last) out += last - at, at = last;
  }
  while (at && at < end) {
    const uint8_t byte = *at++;
    if (byte == '"') return cursor = out, at;
    if (byte < 0x20) break;
    if (byte == '\\')
      at = unescape(at, end, out);
    else
      *out++ = byte;
  }
  return nullptr;
}

}  // namespace tok::json
