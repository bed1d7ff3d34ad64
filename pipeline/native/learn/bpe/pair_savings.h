// What each of the commoner pairs would save now, in a hash table that every merge keeps up to date.
#pragma once

#include "base/buffer.h"
#include "base/pages.h"

namespace tok::bpe {

class PairSavings {
 public:
  // The pair must be new.
  void add(uint32_t left, uint32_t right, int64_t saving) {
    if (2 * ++size_ > slots_.size()) double_table();
    const uint64_t key = key_of(left, right);
    slot_of(key) = {key, saving};
  }

  // A pair that was never added is passed over.
  void lower(uint32_t left, uint32_t right, int64_t loss) {
    Slot& slot = slot_of(key_of(left, right));
    slot.saving -= slot.key ? loss : 0;
  }

  int64_t of(uint32_t left, uint32_t right) { return slot_of(key_of(left, right)).saving; }

  __attribute__((always_inline)) void prefetch(uint32_t left, uint32_t right) const {
    __builtin_prefetch(&slots_[home_of(key_of(left, right))]);
  }

 private:
  struct Slot {
    uint64_t key;  // 0 marks a free slot
    int64_t saving;
  };

  static uint64_t key_of(uint64_t left, uint64_t right) { return (left << 32 | right) + 1; }
  size_t home_of(uint64_t key) const { return key * 0x9E3779B97F4A7C15 >> (64 - bits_); }

  // Where it is, or would go.
  Slot& slot_of(uint64_t key) {
    size_t at = home_of(key);
    while (slots_[at].key && slots_[at].key != key) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void double_table() {
    for (const Slot slot : std::exchange(slots_, LargeVector<Slot>(size_t{1} << ++bits_)))
      if (slot.key) slot_of(slot.key) = slot;
  }

  int bits_ = 8;
  size_t size_ = 0;
  LargeVector<Slot> slots_ = LargeVector<Slot>(size_t{1} << bits_);
};

}  // namespace tok::bpe
