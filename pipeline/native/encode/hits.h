// The inner loop of the word cache: looks up a window's chunks, and copies the ids of the plain hits.
//
// It has no branch on what it finds. It also makes the loads of many chunks before their stores: where a store
// goes depends on those loads, and a machine that guards against speculative store bypass, as many clouds'
// do, lets no later load start until that is known.
#pragma once

#include "base/avx512.h"
#include "encode/window.h"
#include "encode/word_table.h"

namespace tok {

// A chunk of the window that was no plain hit, and the place among the known ids where its own belong.
struct Miss {
  uint32_t chunk, gap;
};

// Each of these appends the ids to `known`, lists the misses, and returns how many those are. It may list a
// few more behind them.
template <class Id>
size_t copy_hits_portably(const Window& window, const WordTable<Id>& table, Buffer<Id>& known, Miss* misses) {
  constexpr size_t kTogether = 8;
  const auto* const sets = table.sets();
  Id* const first = known.data();
  size_t filled = known.size(), missed = 0;
  for (size_t i = 0, count = window.count; i < count; i += kTogether) {
    Lanes ids[kTogether];
    uint32_t gaps[kTogether], unknown = 0;
#pragma GCC unroll 8
    for (size_t k = 0; k < kTogether; ++k) {
      __builtin_prefetch(sets + window.sets[i + k + Window::kLead]);
      const WordKey key = window.keys[i + k];
      const auto* entry = sets[window.sets[i + k]].ways;
      entry += entry[1].key.low == key.low;  // a guess, which WordTable::recall puts right
      const bool is_hit = entry->key == key;
      ids[k] = load<Lanes>(entry->ids);
      gaps[k] = filled;
      filled += entry->count & -size_t{is_hit};
      unknown |= uint32_t{!is_hit} << k;
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < kTogether; ++k) {
      std::memcpy(first + gaps[k], &ids[k], sizeof(Lanes));
      misses[missed] = {static_cast<uint32_t>(i + k), gaps[k]};
      missed += unknown >> k & 1;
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

template <class Id>
TOK_AVX512 size_t copy_hits_avx512(const Window& window, const WordTable<Id>& table, Buffer<Id>& known,
                                   Miss* misses) {
  constexpr size_t kPerEntry = WordTable<Id>::kInline + 1;
  const auto* const sets = table.sets();
  const size_t count = window.count;
  Id* const first = known.data();
  size_t filled = known.size();
  struct {
    uint32_t filled, taken;
  } fours[Window::kBytes / 4];
  uint8_t hits[Window::kBytes / 4 + 16];
  for (size_t i = 0; i < count; i += 16) {
    FourHits found[4];
#pragma GCC unroll 4
    for (size_t f = 0; f < 4; ++f) {
      const size_t at = i + 4 * f;
      for (size_t k = 0; k < 4; ++k) __builtin_prefetch(sets + window.sets[at + k + Window::kLead]);
      found[f] = four_hits<Id>(window.keys + at, sets, window.sets + at);
    }
#pragma GCC unroll 4
    for (size_t f = 0; f < 4; ++f) {
      _mm512_storeu_si512(first + filled, found[f].ids);
      fours[i / 4 + f] = {static_cast<uint32_t>(filled), found[f].taken};
      hits[i / 4 + f] = found[f].hits;
      filled += __builtin_popcount(found[f].taken);
    }
  }
  known.truncate(filled);

  uint32_t chunks[Window::kBytes + 64], *end = chunks;
  std::memset(hits + (count + 15) / 16 * 4, 0xFF, 16);
  for (size_t i = 0; i < count; i += 64) {
    const uint64_t front = _pext_u64(load<uint64_t>(hits + i / 4), 0x5555555555555555),
                   back = _pext_u64(load<uint64_t>(hits + i / 4 + 8), 0x5555555555555555);
    end = append_places(~(front | back << 32), i, end);
  }
  for (const uint32_t chunk : View<uint32_t>{chunks, static_cast<size_t>(end - chunks)}) {
    const auto four = fours[chunk / 4];
    *misses++ = {chunk, four.filled + __builtin_popcount(_bzhi_u32(four.taken, chunk % 4 * kPerEntry))};
  }
  return end - chunks;
}
#endif

// `misses` has room for Window::kBytes and one more.
template <class Id>
View<Miss> copy_hits(const Window& window, const WordTable<Id>& table, Buffer<Id>& known, Miss* misses) {
  known.room((window.count + 16) * WordTable<Id>::kInline + 32);
  auto* copy = copy_hits_portably<Id>;
#ifdef TOK_SSE2
  if (has_avx512()) copy = copy_hits_avx512<Id>;
#endif
  size_t missed = copy(window, table, known, misses);
  while (missed && misses[missed - 1].chunk >= window.count) --missed;
  return {misses, missed};
}

}  // namespace tok
