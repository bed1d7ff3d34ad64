// What the word cache knows a chunk by, and which set of its table that leads to.
#pragma once

#include "text/texts.h"

namespace tok {

// Up to 15 bytes are their own key, filled up with 0xFF. A longer chunk has its hash and its size.
struct WordKey {
  static constexpr size_t kLongestPlain = 15, kLongestHashed = 128;
  static constexpr uint64_t kHighFactor = 0xBF58476D1CE4E5B9, kFactor = 0x9E3779B97F4A7C15;

  // Reads 16 bytes at least.
  static WordKey of(const uint8_t* at, size_t size) {
    if (__builtin_expect(size > kLongestPlain, 0))
      return {long_hash(at, std::min(size, kLongestHashed)), kHashed | size};
    return {load<uint64_t>(at) | load<uint64_t>(kFill + 16 - size),
            load<uint64_t>(at + 8) | load<uint64_t>(kFill + 24 - size)};
  }

  // Its top bits choose the set.
  uint64_t spread() const { return (low + high * kHighFactor) * kFactor; }
  bool operator==(WordKey other) const { return !((low ^ other.low) | (high ^ other.high)); }

  uint64_t low, high;

 private:
  static constexpr uint64_t kHashed = uint64_t{0xFD} << 56;
  static constexpr uint8_t kFill[32] = {0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,
                                        0,   0,   0,   0,   0,   255, 255, 255, 255, 255, 255,
                                        255, 255, 255, 255, 255, 255, 255, 255, 255, 255};

  static uint64_t long_hash(const uint8_t* at, size_t size) {
    auto fold = [](const uint8_t* p, uint64_t state) {
      const auto product = static_cast<unsigned __int128>(load<uint64_t>(p) ^ 0xFF51AFD7ED558CCD) *
                           (load<uint64_t>(p + 8) ^ state);
      return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    };
    uint64_t state = fold(at, 0xC4CEB9FE1A85EC53);
    for (size_t i = 16; i + 16 < size; i += 16) state = fold(at + i, state);
    return fold(at + size - 16, state);
  }
};

// Where a table's sets lie. Each is one cache line.
struct SetIndex {
  uint32_t set_of(WordKey key) const { return key.spread() >> shift; }
  void prefetch(uint32_t set) const { __builtin_prefetch(lines + size_t{64} * set); }

  const uint8_t* lines;
  int shift;
};

}  // namespace tok
