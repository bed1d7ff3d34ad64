#include "encode/window.h"

#include <stdexcept>

#include "base/avx512.h"

namespace tok {
namespace {

constexpr WordKey kNoKey{~uint64_t{0}, 0};  // no chunk has it, and no empty entry

// The text of a window, with its cuts. There are cuts for one block more than `blocks`.
struct CutText {
  const Splitter& splitter;
  const uint8_t* text;
  size_t blocks;
  const Cuts* cuts;
};

// The end of a chunk that may run on past its window.
__attribute__((noinline)) size_t end_of(const CutText& cut, size_t start) {
  if (const uint64_t later = cut.cuts[start / 64].breaks >> start % 64 >> 1)
    return start + __builtin_ctzll(later) + 1;
  for (size_t block = start / 64 + 1;; ++block) {
    if ((64 * block - start) >> 31) throw std::length_error("a word of more than 2 GB");
    Cuts cuts;
    if (block <= cut.blocks)
      cuts = cut.cuts[block];
    else
      cut.splitter.cut(cut.text + 64 * block, false, 1, &cuts);
    if (cuts.breaks) return 64 * block + __builtin_ctzll(cuts.breaks);
  }
}

__attribute__((always_inline)) inline void list_one_by_one(const CutText& cut, SetIndex index,
                                                           Window& window) {
  uint64_t breaks[kMostBlocks];
  for (size_t b = 0; b <= cut.blocks; ++b) breaks[b] = cut.cuts[b].breaks;
  const uint8_t* const text = cut.text;
  size_t count = 0;
  for (size_t b = 0; b < cut.blocks; ++b) {
    for (uint64_t left = cut.cuts[b].starts; left; left &= left - 1, ++count) {
      const size_t start = 64 * b + __builtin_ctzll(left), next = start + 1;
      const uint64_t ends = load<uint64_t>(reinterpret_cast<uint8_t*>(breaks) + next / 8) >> next % 8;
      size_t size = __builtin_ctzll(ends | uint64_t{1} << 56) + 1;
      if (__builtin_expect(size > 56, 0)) size = end_of(cut, start) - start;
      const WordKey key = WordKey::of(text + start, size);
      window.keys[count] = key;
      window.sets[count] = index.set_of(key);
      window.starts[count] = start;
      window.ends[count] = start + size;
      if (count < Window::kLead) index.prefetch(window.sets[count]);
    }
  }
  window.count = count;
}

#ifdef TOK_SSE2
TOK_AVX2 void list_avx2(const CutText& cut, SetIndex index, Window& window) {
  list_one_by_one(cut, index, window);
}

// A break ends a chunk, unless it follows a byte that is in none, or comes before the window's first chunk.
TOK_AVX512 void list_places(const CutText& cut, Window& window) {
  uint32_t *starts = window.starts, *ends = window.ends;
  uint64_t skipped_before = 0;
  for (size_t b = 0; b < cut.blocks; ++b) {
    const Cuts cuts = cut.cuts[b];
    const uint64_t skipped = cuts.breaks & ~cuts.starts;
    uint64_t closing = cuts.breaks & ~(skipped << 1 | skipped_before >> 63);
    if (starts == window.starts) closing &= ~(cuts.starts ^ (cuts.starts - 1));
    skipped_before = skipped;
    starts = append_places(cuts.starts, 64 * b, starts);
    ends = append_places(closing, 64 * b, ends);
  }
  window.count = starts - window.starts;
  if (window.count) window.ends[window.count - 1] = end_of(cut, starts[-1]);
  _mm512_storeu_si512(window.starts + window.count, _mm512_setzero_si512());
  _mm512_storeu_si512(window.ends + window.count, _mm512_setzero_si512());
}

// The plain keys of four chunks. Each byte of `sizes` holds the size of its chunk.
TOK_AVX512 inline __m512i four_keys(const uint8_t* text, const uint32_t* starts, __m512i sizes) {
  __m512i bytes = _mm512_castsi128_si512(load<__m128i>(text + starts[0]));
  bytes = _mm512_inserti32x4(bytes, load<__m128i>(text + starts[1]), 1);
  bytes = _mm512_inserti32x4(bytes, load<__m128i>(text + starts[2]), 2);
  bytes = _mm512_inserti32x4(bytes, load<__m128i>(text + starts[3]), 3);
  const __m512i place_in_key = _mm512_and_si512(byte_places(), _mm512_set1_epi8(15));
  return _mm512_mask_mov_epi8(bytes, _mm512_cmpge_epu8_mask(place_in_key, sizes), _mm512_set1_epi8(-1));
}

// WordKey::spread of eight keys.
TOK_AVX512 inline __m512i eight_spreads(__m512i front, __m512i back) {
  const __m512i lows = _mm512_permutex2var_epi64(front, _mm512_set_epi64(14, 12, 10, 8, 6, 4, 2, 0), back);
  const __m512i highs = _mm512_permutex2var_epi64(front, _mm512_set_epi64(15, 13, 11, 9, 7, 5, 3, 1), back);
  const __m512i sums =
      _mm512_add_epi64(lows, _mm512_mullo_epi64(highs, _mm512_set1_epi64(WordKey::kHighFactor)));
  return _mm512_mullo_epi64(sums, _mm512_set1_epi64(WordKey::kFactor));
}

// Takes every chunk for a short one, sixteen at a time and with no branch, and then puts the long ones right.
TOK_AVX512 void list_avx512(const CutText& cut, SetIndex index, Window& window) {
  list_places(cut, window);
  const uint8_t* const text = cut.text;
  const size_t count = window.count;
  const __m512i sixteen_places = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(byte_places()));
  const __m512i size_bytes = _mm512_srli_epi32(_mm512_and_si512(byte_places(), _mm512_set1_epi8(48)), 2);
  const __m512i top_halves = _mm512_or_si512(_mm512_slli_epi32(sixteen_places, 1), _mm512_set1_epi32(1));
  uint16_t are_long[Window::kBytes / 16 + 4];
  for (size_t i = 0; i < count; i += 16) {
    const __m512i sizes =
        _mm512_sub_epi32(_mm512_load_si512(window.ends + i), _mm512_load_si512(window.starts + i));
    __m512i keys[4];
    for (int k = 0; k < 4; ++k) {
      const __m512i own =
          _mm512_permutexvar_epi8(_mm512_add_epi8(size_bytes, _mm512_set1_epi8(16 * k)), sizes);
      keys[k] = four_keys(text, window.starts + i + 4 * k, own);
      _mm512_store_si512(window.keys + i + 4 * k, keys[k]);
    }
    const __m512i tops = _mm512_permutex2var_epi32(eight_spreads(keys[0], keys[1]), top_halves,
                                                   eight_spreads(keys[2], keys[3]));
    _mm512_store_si512(window.sets + i, _mm512_srlv_epi32(tops, _mm512_set1_epi32(index.shift - 32)));
    are_long[i / 16] = _mm512_cmpgt_epu32_mask(sizes, _mm512_set1_epi32(WordKey::kLongestPlain));
    if (i < Window::kLead)
      for (size_t k = i; k < i + 16; ++k) index.prefetch(window.sets[k]);
  }
  std::fill_n(are_long + (count + 15) / 16, 4, 0);
  uint32_t long_ones[Window::kBytes / 16 + 64], *long_end = long_ones;
  for (size_t i = 0; i < count; i += 64)
    long_end = append_places(load<uint64_t>(are_long + i / 16), i, long_end);
  for (const uint32_t* i = long_ones; i < long_end; ++i) {
    window.keys[*i] = WordKey::of(text + window.starts[*i], window.ends[*i] - window.starts[*i]);
    window.sets[*i] = index.set_of(window.keys[*i]);
    index.prefetch(window.sets[*i]);
  }
}
#endif

void list(const CutText& cut, SetIndex index, Window& window) {
#ifdef TOK_SSE2
  if (has_avx512()) return list_avx512(cut, index, window);
  if (has_avx2()) return list_avx2(cut, index, window);
#endif
  list_one_by_one(cut, index, window);
}

}  // namespace

void Window::fill(const Splitter& splitter, Bytes text, size_t base, SetIndex index) {
  const size_t size = std::min(kBytes, text.size - base), blocks = (size + 63) / 64;
  Cuts cuts[kMostBlocks];
  splitter.cut(text.data + base, base == 0, blocks + 1, cuts);
  if (size % 64) cuts[blocks - 1].starts &= (uint64_t{1} << size % 64) - 1;
  list({splitter, text.data + base, blocks, cuts}, index, *this);
  std::fill_n(keys + count, 16, kNoKey);
  std::fill_n(sets + count, kLead + 16, 0);
}

}  // namespace tok
