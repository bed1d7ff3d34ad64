// The source of every random choice. Stored data and saved loader states depend on these exact values.
#pragma once

#include "base/buffer.h"

namespace tok {

// The finalizer of SplitMix64 (Steele, Lea and Flood, 2014).
inline uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

inline uint64_t hash(uint64_t key, uint64_t counter) { return mix(key ^ mix(counter + 0x9E3779B97F4A7C15)); }

// What is left of hash_bytes, once some of its words have gone into `state`.
inline uint64_t hash_rest(uint64_t state, const uint8_t* bytes, size_t size) {
  uint64_t tail = 0;
  for (; size >= 8; bytes += 8, size -= 8) state = mix(state ^ load<uint64_t>(bytes));
  for (size_t i = 0; i < size; ++i) tail |= uint64_t{bytes[i]} << 8 * i;
  return mix(state ^ tail);
}

inline uint64_t hash_bytes(uint64_t key, const uint8_t* bytes, size_t size) {
  return hash_rest(hash(key, size), bytes, size);
}

// For knowing a text again. Each 16 bytes cost one multiplication, and none waits for another, so it is
// several times as fast as hash_bytes.
inline uint64_t quick_hash(const uint8_t* bytes, size_t size) {
  uint64_t sum = 0, left_key = 0x9E3779B97F4A7C15, right_key = 0xBF58476D1CE4E5B9;
  const auto add = [&](const uint8_t* at) {
    const __uint128_t product =
        __uint128_t{load<uint64_t>(at) ^ left_key} * (load<uint64_t>(at + 8) ^ right_key);
    sum += static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    left_key += 0x94D049BB133111EB, right_key += 0x9E3779B97F4A7C15;
  };
  if (size < 16) return hash_bytes(0, bytes, size);
  for (size_t at = 0; at + 16 < size; at += 16) add(bytes + at);
  add(bytes + size - 16);
  return hash(sum, size);
}

// A keyed bijection of [0, size) that needs no table: a Feistel network, repeated until it lands in range.
class Permutation {
 public:
  Permutation(uint64_t key, uint64_t size) : size_(size) {
    while (half_ < 32 && size > uint64_t{1} << 2 * half_) ++half_;
    for (int round = 0; round < kRounds; ++round) keys_[round] = hash(key, round);
  }

  // In place. Each pass goes over all that are still out of range, so their rounds overlap in the processor.
  void apply(uint64_t* indices, size_t count) const {
    constexpr size_t kTogether = 256;
    for (size_t start = 0; start < count; start += kTogether) {
      size_t pending[kTogether], left = std::min(kTogether, count - start);
      for (size_t i = 0; i < left; ++i) pending[i] = start + i;
      while (left) {
        uint64_t high[kTogether], low[kTogether];
        const uint64_t mask = (uint64_t{1} << half_) - 1;
        for (size_t i = 0; i < left; ++i)
          high[i] = indices[pending[i]] >> half_, low[i] = indices[pending[i]] & mask;
        for (uint64_t key : keys_)
          for (size_t i = 0; i < left; ++i)
            high[i] = std::exchange(low[i], high[i] ^ (mix(key + low[i]) & mask));
        size_t kept = 0;
        for (size_t i = 0; i < left; ++i) {
          const uint64_t index = indices[pending[i]] = high[i] << half_ | low[i];
          pending[kept] = pending[i];
          kept += index >= size_;
        }
        left = kept;
      }
    }
  }

 private:
  static constexpr int kRounds = 6;
  uint64_t size_, keys_[kRounds];
  int half_ = 3;  // with narrower halves, six rounds leave a visible bias
};

}  // namespace tok
