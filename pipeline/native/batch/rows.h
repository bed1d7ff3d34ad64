// The loader's copies: stored rows into a batch, and that batch into a model's integers and masks.
#pragma once

#include <stdexcept>
#include <vector>

#include "base/lanes.h"
#include "base/stored_ids.h"

namespace tok {

enum Mark : uint8_t { kStart = 1, kPadding = 2, kNotChosen = 4, kUntrained = 8 };

struct PackedFile {
  StoredIds tokens;
  View<int64_t> first_segments;  // one more than it has rows
  View<uint32_t> lengths;
  int64_t first_row;
  const uint8_t* trained = nullptr;  // the loss mask, laid out as the tokens are
};

inline void mark_untrained(const uint8_t* trained, size_t width, uint8_t* __restrict marks) {
  for (size_t i = 0; i < width; ++i) marks[i] = trained[i] ? 0 : kUntrained;
}

// Each row, from whichever of the files has it, goes to a line of `stride` cells in `tokens` and `marks`.
// Padding, which includes any cells past the stored width, starts a segment of its own.
template <class Id>
void gather_rows(const std::vector<PackedFile>& files, size_t width, View<int64_t> rows, Id* tokens,
                 uint8_t* marks, size_t stride) {
  struct Found {
    StoredIds tokens;
    const int64_t* segments;
    const View<uint32_t>* lengths;
    const uint8_t* trained;
  };
  std::vector<Found> found;
  found.reserve(rows.size);
  for (int64_t row : rows) {
    auto file = std::upper_bound(files.begin(), files.end(), row,
                                 [](int64_t r, const PackedFile& f) { return r < f.first_row; });
    if (file-- == files.begin() || size_t(row -= file->first_row) + 1 >= file->first_segments.size)
      throw std::out_of_range("no such row");
    const StoredIds ids{file->tokens.at(row * width), width, file->tokens.id_bytes};
    found.push_back({ids, &file->first_segments[row], &file->lengths,
                     file->trained ? file->trained + row * width : nullptr});
  }
  for (size_t i = 0; i < rows.size; ++i, tokens += stride, marks += stride) {
    // Finding a shuffled row's pages takes longer than reading them, so that starts sooner.
    if (i + 12 < rows.size) {
      __builtin_prefetch(found[i + 12].segments);
      for (size_t at : {size_t{0}, width - 1}) __builtin_prefetch(found[i + 12].tokens.at(at), 0, 2);
    }
    if (i + 3 < rows.size) {
      const Found& ahead = found[i + 3];
      __builtin_prefetch(ahead.lengths->data + std::min<size_t>(ahead.segments[0], ahead.lengths->size));
      for (size_t at = 0; at < std::min<size_t>(width, 1024); at += 64 / sizeof(Id))
        __builtin_prefetch(ahead.tokens.at(at), 0, 2);  // the second cache takes more requests at once
      for (size_t at = 0; ahead.trained && at < std::min<size_t>(width, 1024); at += 64)
        __builtin_prefetch(ahead.trained + at, 0, 2);
    }
    const auto [stored, segments, lengths, trained] = found[i];
    stored.copy(0, width, tokens);
    std::fill(tokens + width, tokens + stride, 0);
    if (trained)
      mark_untrained(trained, width, marks);
    else
      std::memset(marks, 0, width);
    size_t used = 0;
    for (size_t s = segments[0]; s < static_cast<size_t>(segments[1]); used += (*lengths)[s++]) {
      if (s >= lengths->size || !(*lengths)[s] || (*lengths)[s] > width - used)
        throw std::out_of_range("a row's segments do not fit it");
      marks[used] |= kStart;
    }
    std::memset(marks + used, kPadding, stride - used);
    if (used < stride) marks[used] |= kStart;
  }
}

template <class Id, class Wide>
void widen_lines(const Id* tokens, const uint8_t* marks, size_t lines, size_t stride, size_t shift,
                 uint8_t hidden, Wide fill, Wide* __restrict out, size_t width) {
  for (size_t line = 0; line < lines; ++line, out += width) {
    const Id* const ids = tokens + line * stride + shift;
    const uint8_t* const mark = marks + line * stride + shift;
    std::copy_n(ids, width, out);
    if (!hidden) continue;
    size_t i = 0;
    for (; i + 64 <= width; i += 64) {
      uint64_t shown = 0;
      for (int k = 0; k < 64; k += 16) shown |= bits((load<Lanes>(mark + i + k) & hidden) == 0) << k;
      for (uint64_t hits = ~shown; hits; hits &= hits - 1) out[i + __builtin_ctzll(hits)] = fill;
    }
    for (; i < width; ++i)
      if (mark[i] & hidden) out[i] = fill;
  }
}

#ifdef TOK_SSE2
template <class... Arguments>
TOK_AVX2 __attribute__((flatten)) void widen_with_avx2(Arguments... arguments) {
  widen_lines(arguments...);
}
#endif

// `width` ids of each line from column `shift` on, with `fill` wherever the mark has one of `hidden`.
template <class Id, class Wide>
void widen(const Id* tokens, const uint8_t* marks, size_t lines, size_t stride, size_t shift, uint8_t hidden,
           Wide fill, Wide* out, size_t width) {
#ifdef TOK_SSE2
  if (has_avx2()) return widen_with_avx2(tokens, marks, lines, stride, shift, hidden, fill, out, width);
#endif
  widen_lines(tokens, marks, lines, stride, shift, hidden, fill, out, width);
}

// For all columns but the last, each token's position in its segment, or the segment's number: from 1, with 0
// for padding.
template <class Wide>
void count_segments(View<uint8_t> marks, size_t stride, bool positions, Wide* __restrict out) {
  for (const uint8_t* mark = marks.begin(); mark < marks.end(); mark += stride) {
    Wide start = 0, number = 0;
    for (size_t i = 0; i + 1 < stride; ++i) {
      if (mark[i] & kStart) start = i, ++number;
      *out++ = positions ? i - start : mark[i] & kPadding ? 0 : number;
    }
  }
}

// The first lengths[i] ids of each line, and `fill` from there to `width`.
template <class Id, class Wide>
void pad(const Id* ids, ptrdiff_t stride, View<int32_t> lengths, Wide fill, Wide* __restrict out,
         size_t width) {
  for (size_t line = 0; line < lengths.size; ++line, out += width) {
    const size_t length = std::min<size_t>(std::max(lengths[line], 0), width);
    std::fill(std::copy_n(ids + static_cast<ptrdiff_t>(line) * stride, length, out), out + width, fill);
  }
}

// For each token a line of `width` cells: `on` for the tokens of its row that have the same segment number,
// from `before` places before it to `after` places after it, and `off` for the rest. An output too large for
// any cache is written past them, which spares reading it.
template <class Cell>
void attention(View<int32_t> segments, size_t width, Cell on, Cell off, size_t before, size_t after,
               Cell* out) {
  const size_t size = width * sizeof(Cell);
  Buffer<Cell> buffer(width);
  Cell* const line = buffer.data();
  for (const int32_t* row = segments.begin(); row < segments.end(); row += width) {
    for (size_t i = 0; i < width; ++i, out += width) {
      if (const int32_t own = row[i]; !i || own != row[i - 1])
        for (size_t k = 0; k < width; ++k) line[k] = row[k] == own ? on : off;
      if (std::min(before, after) < width) {
        const size_t first = i - std::min(i, before), end = i + 1 + std::min(width - 1 - i, after);
        std::fill(out, out + first, off);
        std::fill(std::copy(line + first, line + end, out + first), out + width, off);
        continue;
      }
#ifdef TOK_SSE2
      if (segments.size * size > 16 << 20 && (reinterpret_cast<uintptr_t>(out) | size) % 16 == 0) {
        for (size_t k = 0; k < width; k += 16 / sizeof(Cell))
          _mm_stream_si128(reinterpret_cast<__m128i*>(out + k), load<__m128i>(line + k));
        continue;
      }
#endif
      std::memcpy(out, line, size);
    }
  }
#ifdef TOK_SSE2
  _mm_sfence();
#endif
}

}  // namespace tok
