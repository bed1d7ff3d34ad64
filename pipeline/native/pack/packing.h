// Best-fit decreasing (Ding et al., 2024), and copying segments of documents into rows.
#pragma once

#include <stdexcept>
#include <vector>

#include "base/stored_ids.h"

namespace tok {

// A set of numbers below a bound. Each level has a bit for each word of the one beneath that is not zero, so
// a search takes a few steps however long the rows are.
class BitTree {
 public:
  static constexpr size_t kNone = ~size_t{0};

  explicit BitTree(size_t bound) {
    do levels_.emplace_back(bound = bound / 64 + 1);
    while (bound > 1);
  }

  void insert(size_t number) {
    for (auto& level : levels_) {
      if (std::exchange(level[number / 64], level[number / 64] | bit(number))) return;
      number /= 64;
    }
  }

  void erase(size_t number) {
    for (auto& level : levels_) {
      if (level[number / 64] &= ~bit(number)) return;
      number /= 64;
    }
  }

  bool contains(size_t number) const { return levels_[0][number / 64] & bit(number); }

  // The least member that is at least `number`, or kNone.
  size_t next(size_t number) const {
    for (size_t depth = 0; depth < levels_.size(); ++depth, number = number / 64 + 1) {
      const uint64_t later = levels_[depth][number / 64] & ~(bit(number) - 1);
      if (!later) continue;
      number = number / 64 * 64 + __builtin_ctzll(later);
      while (depth--) number = number * 64 + __builtin_ctzll(levels_[depth][number]);
      return number;
    }
    return kNone;
  }

 private:
  static uint64_t bit(size_t number) { return uint64_t{1} << number % 64; }
  std::vector<std::vector<uint64_t>> levels_;
};

// The items from the longest to the shortest, equal ones in the order given.
inline std::vector<int64_t> longest_first(View<int64_t> lengths, int64_t capacity) {
  int64_t longest = 0;
  for (int64_t length : lengths) {
    if (length < 1 || length > capacity) throw std::out_of_range("an item does not fit a row");
    longest = std::max(longest, length);
  }
  std::vector<int64_t> next_at(longest), order(lengths.size);
  for (int64_t length : lengths) ++next_at[longest - length];
  int64_t total = 0;
  for (int64_t& slot : next_at) total += std::exchange(slot, total);
  for (size_t i = 0; i < lengths.size; ++i) order[next_at[longest - lengths[i]]++] = i;
  return order;
}

// The row of each item. Items go longest first, each into the fullest row that holds it; among equally full
// rows, into the one that became so last.
inline Buffer<int64_t> best_fit(View<int64_t> lengths, int64_t capacity) {
  if (capacity < 1) throw std::out_of_range("a row has no room");
  const std::vector<int64_t> order = longest_first(lengths, capacity);
  // For each amount of free space in `spaces`, a stack of rows: its `top`, linked through `below`.
  BitTree spaces(capacity + 1);
  Buffer<int64_t> top(capacity + 1), rows(lengths.size);
  std::vector<int64_t> below;
  for (int64_t item : order) {
    size_t free = spaces.next(lengths[item]);
    int64_t row = below.size();
    if (free == BitTree::kNone) {
      free = capacity;
      below.push_back(-1);
    } else {
      row = top[free];
      if ((top[free] = below[row]) < 0) spaces.erase(free);
    }
    free -= lengths[item];
    below[row] = spaces.contains(free) ? top[free] : -1;
    top[free] = rows[item] = row;
    spaces.insert(free);
  }
  return rows;
}

// out[targets[i]...] = sources[source_of[i]][starts[i]...], for counts[i] ids.
template <class Id>
void copy_spans(const std::vector<StoredIds>& sources, View<int64_t> source_of, View<int64_t> starts,
                View<int64_t> counts, View<int64_t> targets, Id* out, size_t out_size) {
  if (starts.size != source_of.size || counts.size != starts.size || targets.size != starts.size)
    throw std::invalid_argument("the spans' arrays differ in length");
  for (size_t i = 0; i < starts.size; ++i) {
    const StoredIds& source = sources.at(source_of[i]);
    const size_t start = starts[i], count = counts[i], target = targets[i];
    if (start > source.size || count > source.size - start || target > out_size || count > out_size - target)
      throw std::out_of_range("a span lies outside its array");
    if (const size_t j = i + 4; j < starts.size && static_cast<size_t>(source_of[j]) < sources.size())
      __builtin_prefetch(sources[source_of[j]].at(std::min<size_t>(starts[j], sources[source_of[j]].size)));
    if (count) source.copy(start, count, out + target);
  }
}

}  // namespace tok
