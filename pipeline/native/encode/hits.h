// The inner loop of the word cache: looks up a window's chunks, and copies the ids of the plain hits.
#pragma once

#include "base/avx512.h"
#include "encode/window.h"
#include "encode/word_table.h"

namespace tok {

// A chunk of the window that was no plain hit, and the place among the known ids where its own belong.
struct Miss {
  uint32_t chunk, gap;
};

// Each of these appends the ids to `known`, lists the misses, and returns how many those are.
template <class Id>
__attribute__((noinline)) size_t copy_hits_portably(const Window& window, const WordTable<Id>& table,
                                                    Buffer<Id>& known, Miss* misses) {
  const auto* const sets = table.sets();
  Id* const first = known.data();
  size_t filled = known.size(), missed = 0;
  for (size_t i = 0, count = window.count; i < count; ++i) {
    __builtin_prefetch(sets + window.sets[i + Window::kLead]);
    const WordKey key = window.keys[i];
    const auto* entry = sets[window.sets[i]].ways;
    entry += entry[1].key.low == key.low;  // a guess, which WordTable::recall puts right
    if (__builtin_expect(entry->key == key, 1)) {
      const size_t found = entry->count;
      std::memcpy(first + filled, entry->ids, 16);
      filled += found;
    } else {
      misses[missed++] = {static_cast<uint32_t>(i), static_cast<uint32_t>(filled)};
    }
  }
  known.truncate(filled);
  return missed;
}

#ifdef TOK_SSE2
// The ids of four chunks, moved together.
struct FourHits {
  __m512i ids;
  uint32_t taken;  // a bit for each id of the four entries
  uint32_t hits;   // two bits for each chunk
};

// For four keys, two bits that say whether they are equal.
TOK_AVX512 inline __mmask8 equal_keys(__m512i these, __m512i those) {
  const __m512i differences = _mm512_xor_si512(these, those);
  const __m512i either = _mm512_or_si512(differences, _mm512_shuffle_epi32(differences, _MM_PERM_BADC));
  return _mm512_testn_epi64_mask(either, either);
}

template <class Id, class Set>
TOK_AVX512 inline FourHits four_hits(const WordKey* keys, const Set* sets, const uint32_t* chosen) {
  __m512i lines[4];
  for (int k = 0; k < 4; ++k) lines[k] = _mm512_load_si512(sets + chosen[k]);
  const __m512i wanted = _mm512_load_si512(keys);
  __m512i found = _mm512_setzero_si512();
  __mmask8 hits = 0;
  const __m512i ways[2][2] = {
      {_mm512_shuffle_i64x2(lines[0], lines[1], 0x44), _mm512_shuffle_i64x2(lines[2], lines[3], 0x44)},
      {_mm512_shuffle_i64x2(lines[0], lines[1], 0xEE), _mm512_shuffle_i64x2(lines[2], lines[3], 0xEE)}};
  for (const auto& [front, back] : ways) {
    const __mmask8 equal = equal_keys(wanted, _mm512_shuffle_i64x2(front, back, 0x88));
    found = _mm512_mask_shuffle_i64x2(found, equal, front, back, 0xDD);
    hits |= equal;
  }
  const __m512i counts = _mm512_shuffle_epi8(found, _mm512_set1_epi8(16 - sizeof(Id)));
  if constexpr (sizeof(Id) == 2) {
    const __m512i places = _mm512_set4_epi32(0x07070606, 0x05050404, 0x03030202, 0x01010000);
    const __mmask32 taken = _mm512_cmplt_epu16_mask(places, counts);
    return {_mm512_mask_compress_epi16(found, taken, found), taken, hits};
  } else {
    const __m512i places = _mm512_set4_epi32(0x03030303, 0x02020202, 0x01010101, 0);
    const __mmask16 taken = _mm512_cmplt_epu32_mask(places, counts);
    return {_mm512_mask_compress_epi32(found, taken, found), taken, hits};
  }
}

// It has no branch on what it finds. One pass looks up and another copies, since where a copy goes depends on
// the lookups before it. A machine that guards against speculative store bypass, as many clouds' do, lets no
// load pass a store whose place is unknown, so that in one pass the lookups would wait for each other.
template <class Id>
TOK_AVX512 size_t copy_hits_avx512(const Window& window, const WordTable<Id>& table, Buffer<Id>& known,
                                   Miss* misses) {
  constexpr size_t kPerEntry = WordTable<Id>::kInline + 1;
  const auto* const sets = table.sets();
  const size_t count = window.count;
  Id* const first = known.data();
  size_t filled = known.size();
  __m512i ids[Window::kBytes / 4];
  uint32_t taken[Window::kBytes / 4], gaps[Window::kBytes / 4];
  uint8_t hits[Window::kBytes / 4 + 16];
  const size_t fours = (count + 15) / 16 * 4;
  for (size_t f = 0; f < fours; ++f) {
    for (size_t k = 0; k < 4; ++k) __builtin_prefetch(sets + window.sets[4 * f + k + Window::kLead]);
    const FourHits found = four_hits<Id>(window.keys + 4 * f, sets, window.sets + 4 * f);
    ids[f] = found.ids;
    taken[f] = found.taken;
    hits[f] = found.hits;
  }
  for (size_t f = 0; f < fours; f += 4) {
    const __m512i found[4] = {ids[f], ids[f + 1], ids[f + 2], ids[f + 3]};
    const uint32_t marks[4] = {taken[f], taken[f + 1], taken[f + 2], taken[f + 3]};
    for (size_t k = 0; k < 4; ++k) {
      _mm512_storeu_si512(first + filled, found[k]);
      gaps[f + k] = filled;
      filled += __builtin_popcount(marks[k]);
    }
  }
  known.truncate(filled);

  uint32_t chunks[Window::kBytes + 64], *end = chunks;
  std::memset(hits + fours, 0, 16);
  for (size_t i = 0; i < count; i += 64) {
    const uint64_t front = _pext_u64(load<uint64_t>(hits + i / 4), 0x5555555555555555),
                   back = _pext_u64(load<uint64_t>(hits + i / 4 + 8), 0x5555555555555555);
    end = append_places(_bzhi_u64(~(front | back << 32), std::min<size_t>(count - i, 64)), i, end);
  }
  for (const uint32_t chunk : View<uint32_t>{chunks, static_cast<size_t>(end - chunks)}) {
    const uint32_t before = _bzhi_u32(taken[chunk / 4], chunk % 4 * kPerEntry);
    *misses++ = {chunk, gaps[chunk / 4] + __builtin_popcount(before)};
  }
  return end - chunks;
}
#endif

// `misses` has room for every chunk.
template <class Id>
View<Miss> copy_hits(const Window& window, const WordTable<Id>& table, Buffer<Id>& known, Miss* misses) {
  known.room((window.count + 16) * WordTable<Id>::kInline + 32);
#ifdef TOK_SSE2
  if (has_avx512()) return {misses, copy_hits_avx512(window, table, known, misses)};
#endif
  return {misses, copy_hits_portably(window, table, known, misses)};
}

}  // namespace tok
