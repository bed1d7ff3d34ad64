#include "clean/minhash.h"

#include "base/lanes.h"
#include "clean/words.h"

namespace tok {
namespace {

// Hash i of a shingle x is x * factors[i] + offsets[i], in 32 bits.
struct Family {
  uint32_t factors[kMinHashes], offsets[kMinHashes];

  Family() {
    for (size_t i = 0; i < kMinHashes; ++i) factors[i] = hash(1, i) | 1, offsets[i] = hash(2, i);
  }
};

// Some hashes at a time, so that their least values stay in registers.
[[gnu::always_inline]] inline void sign(const Family& family, View<uint32_t> shingles, uint16_t* out) {
  constexpr size_t kTogether = 32;
  for (size_t first = 0; first < kMinHashes; first += kTogether) {
    uint32_t least[kTogether];
    std::fill_n(least, kTogether, UINT32_MAX);
    for (const uint32_t shingle : shingles)
      for (size_t i = 0; i < kTogether; ++i)
        least[i] = std::min(least[i], shingle * family.factors[first + i] + family.offsets[first + i]);
    std::copy_n(least, kTogether, out + first);
  }
}

void sign_portably(const Family& family, View<uint32_t> shingles, uint16_t* out) {
  sign(family, shingles, out);
}

#ifdef TOK_SSE2
TOK_AVX2 void sign_with_avx2(const Family& family, View<uint32_t> shingles, uint16_t* out) {
  sign(family, shingles, out);
}
#endif

}  // namespace

void min_hashes(const Texts& texts, uint16_t* out) {
  auto* signer = sign_portably;
#ifdef TOK_SSE2
  if (has_avx2()) signer = sign_with_avx2;
#endif
  const Family family;
  FoldedWords words;
  Buffer<uint32_t> shingles;
  for (size_t document = 0; document < texts.size(); ++document, out += kMinHashes) {
    const Bytes text = texts[document];
    words.read(text);
    const size_t length = std::min(words.size(), kShingleWords), count = words.size() - length + 1;
    const uint64_t power = FoldedWords::power_of(length);
    uint32_t* const hashes = shingles.room(count);
    const uint64_t symbols = words.size() < kShortWords ? hash_symbols(text) : 0;
    for (size_t i = 0; i < count; ++i) hashes[i] = words.run(i, length, power) ^ symbols;
    if (!length) hashes[0] = hash_bytes(0, text.data, text.size);
    signer(family, {hashes, count}, out);
  }
}

}  // namespace tok
