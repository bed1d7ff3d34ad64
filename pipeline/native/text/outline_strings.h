// Unescaping one JSON string, for outline.cpp.
#pragma once

#include "base/avx512.h"
#include "text/escapes.h"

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
  static void copy_simple_blocks(const uint8_t*&, const uint8_t*, uint8_t*&) {}
};

#ifdef TOK_SSE2
struct Avx2 : Baseline {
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

struct Avx512 : Avx2 {
  // Unescapes 64 bytes at a time with no branch on the escapes, for as long as those have one letter each and
  // the string goes on.
  TOK_AVX512 static void copy_simple_blocks(const uint8_t*& at, const uint8_t* end, uint8_t*& out) {
    constexpr uint64_t kEven = 0x5555555555555555;
    const __m512i low_table = _mm512_loadu_si512(&kEscaped[0]),
                  high_table = _mm512_loadu_si512(&kEscaped[64]);
    for (; end - at >= 64; at += 64) {
      const __m512i bytes = _mm512_loadu_si512(at);
      const uint64_t slashes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\'));
      // Every other backslash of a run opens an escape. Adding a run's first bit clears the run.
      const uint64_t even_runs = slashes & ~(slashes + (slashes & ~(slashes << 1) & kEven));
      const uint64_t openers = slashes & (even_runs ^ ~kEven), letters = openers << 1;
      const __m512i meanings = _mm512_permutex2var_epi8(low_table, bytes, high_table);
      const uint64_t unknown = _mm512_testn_epi8_mask(meanings, meanings) | _mm512_movepi8_mask(bytes);
      const uint64_t closing = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('"')) |
                               _mm512_cmplt_epu8_mask(bytes, _mm512_set1_epi8(0x20));
      if ((unknown & letters) | (closing & ~letters)) return;
      const __m512i plain = _mm512_mask_mov_epi8(bytes, letters, meanings);
      _mm512_storeu_si512(out, _mm512_mask_compress_epi8(plain, ~openers, plain));
      out += __builtin_popcountll(~openers);
      if (__builtin_expect(openers >> 63, 0)) --at;  // that escape opens the next block
    }
  }
};
#endif

// From just past a string's opening quote to just past its closing one; null for a bad string. It may read up
// to `readable`, and write 128 bytes too many. One set of marks serves all the escapes among 64 bytes:
// looking again after each escape would make every step wait for the one before.
template <class Vectors>
const uint8_t* copy_string(const uint8_t* at, const uint8_t* end, const uint8_t* readable, uint8_t*& cursor) {
  uint8_t* out = cursor;
  while (true) {
    Vectors::copy_simple_blocks(at, end, out);
    if (at >= end || readable - at < 128) break;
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
