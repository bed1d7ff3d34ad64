// Sixteen bytes at a time. The compiler maps these vectors to the platform's baseline (SSE2, NEON), or to
// plain integers; only gathering a comparison into bits needs an instruction by name.
#pragma once

#include "base/buffer.h"

#if defined(__SSE2__) && !defined(TOK_PORTABLE)
#include <emmintrin.h>
#define TOK_SSE2 1
// For a function that is called only if has_avx2().
#define TOK_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif

#if defined(__aarch64__) && !defined(TOK_PORTABLE)
#include <arm_neon.h>
#define TOK_NEON 1
#endif

namespace tok {

using Lanes = uint8_t __attribute__((vector_size(16)));
using Truths = int8_t __attribute__((vector_size(16)));

#ifdef TOK_SSE2
inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"); }
#endif

// Bit i is the top bit of lane i.
inline uint64_t bits(Truths lanes) {
#ifdef TOK_SSE2
  return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(lanes)));
#elif defined(TOK_NEON)
  // Each lane keeps its own bit of a byte. Lanes i and i + 8 pair up into 16 bits, and the pairs are summed.
  const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const uint8x16_t kept = vandq_u8(vcltzq_s8(reinterpret_cast<int8x16_t>(lanes)), weights);
  return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(kept, vextq_u8(kept, kept, 8))));
#else
  uint64_t halves[2];
  std::memcpy(halves, &lanes, sizeof halves);
  auto gather = [](uint64_t half) { return (half & 0x8080808080808080) * 0x0002040810204081 >> 56; };
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

// Shifts the range to the bottom of the signed bytes, so that one comparison tests both ends.
inline Truths between(Lanes lanes, uint8_t low, uint8_t high) {
  return reinterpret_cast<Truths>(lanes + static_cast<uint8_t>(128 - low)) <
         static_cast<int8_t>(high - low + 1 - 128);
}

inline uint64_t non_ascii(Lanes lanes) { return bits(reinterpret_cast<Truths>(lanes)); }

}  // namespace tok
