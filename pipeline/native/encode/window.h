// The chunks that start in 4 KB of a stream, listed with their keys and sets, ready to be looked up.
//
// Flat lists let vectors work on many chunks at once, and let the lookups prefetch far ahead.
#pragma once

#include "encode/split/splitter.h"
#include "encode/word_key.h"

namespace tok {

struct Window {
  static constexpr size_t kBytes = 64 * (kMostBlocks - 1);
  // How many chunks before its turn a set is prefetched. Memory answers in about that time.
  static constexpr size_t kLead = 160;

  // Lists the chunks from `base` on, and prefetches the sets of the first kLead.
  void fill(const Splitter& splitter, Bytes text, size_t base, SetIndex index);

  size_t count = 0;
  // Sixteen chunks that no table knows follow the last, and then kLead more sets.
  alignas(64) WordKey keys[kBytes + 16];
  alignas(64) uint32_t sets[kBytes + 16 + kLead];
  alignas(64) uint32_t starts[kBytes + 96], ends[kBytes + 96];  // counted from `base`
};

}  // namespace tok
