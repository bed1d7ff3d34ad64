// What `tokenizers` 0.23 knows of each code point, as generated ranges and rows.
#pragma once

#include "base/buffer.h"

namespace tok::unicode {

struct Range {
  uint32_t first, last;
};
struct Mapping {
  uint32_t code, a, b, c, d;  // up to four characters, then zeros
};
struct Combining {
  uint32_t code;
  uint8_t rank;
};
struct Composition {
  uint32_t first, second, composed;
};
#include "unicode/tables.inc"

constexpr uint32_t kFirstHangul = 0xAC00, kLastHangul = 0xD7A3;

// The row of a code point that the table is known to have.
template <class Row, size_t N>
const Row& row_of(const Row (&table)[N], uint32_t code) {
  return *std::lower_bound(table, table + N, code, [](const Row& row, uint32_t c) { return row.code < c; });
}

// Calls emit(code) for each character of the canonical decomposition of one that has such.
template <class Emit>
void decompose(uint32_t code, Emit emit) {
  if (code >= kFirstHangul && code <= kLastHangul) {
    const uint32_t index = code - kFirstHangul;
    emit(0x1100 + index / 588);
    emit(0x1161 + index % 588 / 28);
    if (index % 28) emit(0x11A7 + index % 28);
    return;
  }
  const Mapping& row = row_of(kDecompositions, code);
  for (uint32_t part : {row.a, row.b, row.c, row.d})
    if (part) emit(part);
}

}  // namespace tok::unicode
