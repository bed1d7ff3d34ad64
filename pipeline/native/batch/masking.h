// BERT's choice of tokens to predict. Saved loader states depend on these exact choices.
#pragma once

#include "base/hash.h"
#include "batch/rows.h"

namespace tok {

enum PieceKind : uint8_t {
  kOrdinary = 1,
  kFollows = 2
};  // the second: it shares the lot of the piece before

struct Masking {
  View<uint8_t> kinds;  // by id
  View<int64_t> replacements;
  int64_t mask_id;
  double probability;
};

// Whether a hash is among that share of all.
inline bool below(uint64_t lot, double probability) {
  return lot >> 11 < static_cast<uint64_t>(probability * 0x1p53);
}

// A line of `stride` cells for each row. Marks the tokens that are not chosen, and changes the others in
// `shown`.
template <class Id>
void mask_rows(const Masking& masking, View<int64_t> rows, const uint64_t* keys, size_t stride, Id* shown,
               uint8_t* marks) {
  const auto [kinds, replacements, mask_id, probability] = masking;
  Buffer<uint32_t> chosen(stride);
  for (int64_t row : rows) {
    const uint64_t first = uint64_t(row) * stride, key = *keys++;
    size_t count = 0, deciding = 0;
    for (size_t i = 0; i < stride; ++i) {
      if (shown[i] >= kinds.size) throw std::out_of_range("an id is not in the vocabulary");
      const uint8_t kind = kinds[shown[i]], mark = marks[i];
      if (!(kind & kFollows) || mark & kStart) deciding = i;
      chosen[count] = i;
      count += below(hash(key, first + deciding), probability) & kind & !(mark & kPadding);
      marks[i] = mark | kNotChosen;
    }
    for (uint32_t i : View<uint32_t>{chosen.data(), count}) {
      marks[i] ^= kNotChosen;
      const uint64_t fate = hash(key, hash(key, first + i));
      if (below(fate, 0.8))
        shown[i] = mask_id;
      else if (!below(fate, 0.9) && replacements.size)
        shown[i] = replacements[fate % replacements.size];
    }
    shown += stride, marks += stride;
  }
}

}  // namespace tok
