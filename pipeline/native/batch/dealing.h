// Which source each row of a mixture comes from. Saved loader states depend on these exact choices.
#pragma once

#include <stdexcept>
#include <vector>

#include "base/buffer.h"

namespace tok {

// Of the first n rows that reach it, (n * left_weight + weight / 2) / weight go left. A side is a later
// fork's index, or ~source.
struct Fork {
  int64_t left_weight, weight, left, right;
};

// For each number, its source and how many rows that source gave before it. Numbers mostly come in runs, so
// each fork remembers where its last division ended, and the next row needs only an addition.
inline void deal(View<Fork> forks, View<int64_t> numbers, int64_t* sources, int64_t* counts) {
  struct Count {
    int64_t next, gone_left, remainder;
  };
  std::vector<Count> known;
  for (const Fork& fork : forks) {
    const auto leads_on = [&](int64_t side) {
      return side < 0 || (size_t(side) > known.size() && size_t(side) < forks.size);
    };
    if (fork.left_weight < 0 || fork.left_weight > fork.weight || fork.weight < 1 ||
        fork.weight > int64_t{1} << 62 || !leads_on(fork.left) || !leads_on(fork.right))
      throw std::invalid_argument("the forks are no tree");
    known.push_back({0, 0, fork.weight / 2});
  }
  for (int64_t number : numbers) {
    if (number < 0 || number == INT64_MAX || !forks.size) throw std::invalid_argument("there is no such row");
    int64_t side = 0;
    while (side >= 0) {
      const Fork& fork = forks[side];
      Count& count = known[side];
      if (count.next != number) {
        const auto share = static_cast<__uint128_t>(number) * fork.left_weight + fork.weight / 2;
        count = {number, int64_t(share / fork.weight), int64_t(share % fork.weight)};
      }
      ++count.next;
      count.remainder += fork.left_weight;
      if (count.remainder >= fork.weight) {
        count.remainder -= fork.weight;
        side = fork.left, number = count.gone_left++;
      } else {
        side = fork.right, number -= count.gone_left;
      }
    }
    *sources++ = ~side, *counts++ = number;
  }
}

}  // namespace tok
