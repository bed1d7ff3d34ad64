// Best-fit decreasing (Ding et al., 2024), and copying segments of documents into rows.
#pragma once

#include <stdexcept>
#include <vector>

#include "buffer.h"

namespace tok {

// The row of each item. Items go longest first, equal ones in the order given, each into the fullest row
// that holds it; among equally full rows, into the one that became so last.
inline Buffer<int64_t> best_fit(View<int64_t> lengths, int64_t capacity) {
  std::vector<int64_t> next_at(capacity + 1), order(lengths.size);
  for (int64_t length : lengths) {
    if (length < 1 || length > capacity) throw std::out_of_range("an item does not fit a row");
    ++next_at[capacity - length];
  }
  int64_t total = 0;
  for (int64_t& slot : next_at) total += std::exchange(slot, total);
  for (size_t i = 0; i < lengths.size; ++i) order[next_at[capacity - lengths[i]]++] = i;

  // For each amount of free space a stack of rows, linked through `below`, and a bit that says it has any.
  std::vector<int64_t> top(capacity + 1, -1), below;
  std::vector<uint64_t> has_rows(capacity / 64 + 1);
  Buffer<int64_t> rows(lengths.size);
  for (int64_t item : order) {
    size_t word = lengths[item] / 64;
    uint64_t fitting = has_rows[word] & ~uint64_t{0} << lengths[item] % 64;
    while (!fitting && ++word < has_rows.size()) fitting = has_rows[word];
    int64_t free = capacity, row = below.size();
    if (fitting) {
      free = word * 64 + __builtin_ctzll(fitting);
      row = top[free];
      if ((top[free] = below[row]) < 0) has_rows[word] &= ~(uint64_t{1} << free % 64);
    } else {
      below.push_back(-1);
    }
    free -= lengths[item];
    below[row] = std::exchange(top[free], row);
    has_rows[free / 64] |= uint64_t{1} << free % 64;
    rows[item] = row;
  }
  return rows;
}

// out[targets[i]...] = sources[source_of[i]][starts[i]...], for counts[i] ids.
template <class Id>
void copy_spans(const std::vector<View<Id>>& sources, View<int64_t> source_of, View<int64_t> starts,
                View<int64_t> counts, View<int64_t> targets, Id* out, size_t out_size) {
  if (starts.size != source_of.size || counts.size != starts.size || targets.size != starts.size)
    throw std::invalid_argument("the spans' arrays differ in length");
  for (size_t i = 0; i < starts.size; ++i) {
    const View<Id>& source = sources.at(source_of[i]);
    const size_t start = starts[i], count = counts[i], target = targets[i];
    if (start > source.size || count > source.size - start || target > out_size || count > out_size - target)
      throw std::out_of_range("a span lies outside its array");
    if (const size_t j = i + 4; j < starts.size && static_cast<size_t>(source_of[j]) < sources.size())
      __builtin_prefetch(sources[source_of[j]].data +
                         std::min<size_t>(starts[j], sources[source_of[j]].size));
    if (count) std::memcpy(out + target, source.data + start, count * sizeof(Id));
  }
}

}  // namespace tok
