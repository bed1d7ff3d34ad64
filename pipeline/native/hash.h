// The source of every random choice. Stored data and saved loader states depend on these exact values.
#pragma once

#include "buffer.h"

namespace tok {

// The finalizer of SplitMix64 (Steele, Lea and Flood, 2014).
inline uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

inline uint64_t hash(uint64_t key, uint64_t counter) { return mix(key ^ mix(counter + 0x9E3779B97F4A7C15)); }

inline uint64_t hash_bytes(uint64_t key, const uint8_t* bytes, size_t size) {
  uint64_t state = hash(key, size), tail = 0;
  for (; size >= 8; bytes += 8, size -= 8) state = mix(state ^ load<uint64_t>(bytes));
  for (size_t i = 0; i < size; ++i) tail |= uint64_t{bytes[i]} << 8 * i;
  return mix(state ^ tail);
}

// A keyed bijection of [0, size) that needs no table: a Feistel network, repeated until it lands in range.
class Permutation {
 public:
  Permutation(uint64_t key, uint64_t size) : size_(size) {
    while (half_ < 32 && size > uint64_t{1} << 2 * half_) ++half_;
    for (int round = 0; round < kRounds; ++round) keys_[round] = hash(key, round);
  }

  uint64_t operator()(uint64_t index) const {
    const uint64_t mask = (uint64_t{1} << half_) - 1;
    do {
      uint64_t left = index >> half_, right = index & mask;
      for (uint64_t key : keys_) left = std::exchange(right, left ^ (mix(key + right) & mask));
      index = left << half_ | right;
    } while (index >= size_);
    return index;
  }

 private:
  static constexpr int kRounds = 6;
  uint64_t size_, keys_[kRounds];
  int half_ = 3;  // with narrower halves, six rounds leave a visible bias
};

}  // namespace tok
