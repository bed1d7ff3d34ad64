// The hot loop of both encoding and counting: text to ids, remembering the answer for each raw chunk.
//
// A chunk is an ASCII punctuation mark, a common Chinese character, or a run of anything else up to one of
// those or ASCII white space. Nothing in normalizing reaches across such a boundary, so a chunk's ids depend
// on its bytes alone, and all knowledge of Unicode stays in the `resolve` that a miss calls.
#pragma once

#include <stdexcept>

#include "hash.h"
#include "lanes.h"
#include "pages.h"
#include "texts.h"

namespace tok {

template <class Id>
struct Encoded {
  Buffer<Id> ids;
  Buffer<int64_t> offsets;  // one more than there are documents
};

template <class Id>
class ChunkCache {
 public:
  explicit ChunkCache(bool split_chinese) : split_chinese_(split_chinese) {
    for (int size = 0; size < 16; ++size)
      for (int i = size; i < 16; ++i)
        (i < 8 ? fill_[size].low : fill_[size].high) |= uint64_t{0xFF} << i % 8 * 8;
    allocate(kSmallBits);
  }

  void clear() {
    std::fill(sets_.begin(), sets_.end(), Set{});
    spill_.truncate(0);
  }

  // resolve(bytes, ids) appends the ids of one chunk.
  template <class Resolve>
  Encoded<Id> run(const Texts& texts, Resolve resolve) {
    const Bytes text = texts.bytes();
    if ((seen_bytes_ += text.size) > kSmallInputBytes && set_bits_ == kSmallBits) allocate(kLargeBits);
    Encoded<Id> result;
    result.ids.room(text.size / 3);
    result.offsets.room(texts.size() + 1);
    result.offsets.push(0);
    Carry carry;
    for (size_t base = 0; base < text.size; base += kWindow) {
      const uint8_t* window = text.data + base;
      const size_t count = find_chunks(window, std::min(kWindow, text.size - base), carry);
      Id* out = result.ids.room((count + 1) * kInline);
      for (const Chunk *chunk = chunks_, *const end = chunks_ + count;
           (chunk = copy_hits(chunk, end, out)) < end; ++chunk) {
        result.ids.advance_to(out);
        if (window[chunk->start] == Texts::kEnd)
          result.offsets.push(result.ids.size());
        else
          look_further(*chunk, {window + chunk->start, chunk->size}, result.ids, resolve);
        out = result.ids.room((end - chunk + 1) * kInline);
      }
      result.ids.advance_to(out);
    }
    return result;
  }

 private:
  // A window's chunks are all hashed and prefetched before the first is looked up.
  static constexpr size_t kWindow = 1024;
  // The table starts small, so that encoding one sentence does not pay for 32 MB.
  static constexpr int kSmallBits = 10, kLargeBits = 19;
  static constexpr size_t kSmallInputBytes = 1 << 17, kSpillBytes = 16 << 20, kLongestKey = 255;
  static constexpr size_t kInline = 16 / sizeof(Id) - 1;
  static constexpr uint64_t kSpilled = uint64_t{1} << 56, kHashed = uint64_t{0xFD} << 56;

  // Up to 15 bytes are their own key, filled up with 0xFF. A longer chunk has its hash and its size.
  struct Key {
    uint64_t low = 0, high = 0;
    bool operator==(Key other) const { return !((low ^ other.low) | (high ^ other.high)); }
  };
  // What does not fit is flagged kSpilled in its key, and `ids` holds a Spill.
  struct Entry {
    Key key;
    Id ids[kInline], count;
  };
  struct Spill {
    uint32_t offset, count;  // the ids, followed by the bytes of a hashed chunk
  };
  struct alignas(64) Set {
    Entry ways[2];
  };
  struct Chunk {
    Key key;
    Set* set;
    uint32_t start, size;
  };
  struct Carry {
    uint64_t in_word = 0, chinese = 0;
  };

  // Up to the first chunk that needs more than a copy.
  __attribute__((noinline)) static const Chunk* copy_hits(const Chunk* chunk, const Chunk* end, Id*& cursor) {
    Id* out = cursor;
    for (; chunk < end; ++chunk) {
      const Key key = chunk->key;
      const Entry* entry = chunk->set->ways;
      entry += entry[1].key.low == key.low;  // a guess, which look_further puts right
      if (!(entry->key == key)) break;
      const size_t count = entry->count;
      std::memcpy(out, entry->ids, 16);  // no branch on the number of ids
      out += count;
    }
    cursor = out;
    return chunk;
  }

  void allocate(int set_bits) {
    sets_ = LargeVector<Set>(size_t{1} << set_bits);
    set_bits_ = set_bits;
  }

  // For 64 bytes: where a chunk starts, and where one that began earlier cannot go on.
  void classify(const uint8_t* at, Carry& carry, uint64_t& starts, uint64_t& breaks) const {
    uint64_t space = 0, solo = 0, chinese = 0;
    Lanes any{};
    for (int k = 0; k < 64; k += 16) {
      const auto v = load<Lanes>(at + k);
      const Truths alphanumeric = between(v | 0x20, 'a', 'z') | between(v, '0', '9');
      space |= bits((v == ' ') | between(v, '\t', '\n') | (v == '\r')) << k;
      solo |= bits((between(v, '!', '~') & ~alphanumeric) | (v == Texts::kEnd)) << k;
      any |= v;
    }
    if (split_chinese_ && non_ascii(any))
      for (int k = 0; k < 64; k += 16) {  // the first bytes of U+4E00 to U+9FFF
        const auto v = load<Lanes>(at + k);
        chinese |= bits(between(v, 0xE5, 0xE9) | ((v == 0xE4) & between(load<Lanes>(at + k + 1), 0xB8, 0xBF)))
                   << k;
      }
    const uint64_t word = ~(space | solo);
    breaks = ~(word & (word << 1 | carry.in_word)) | chinese | chinese << 3 | carry.chinese;
    starts = breaks & ~space;
    carry = {word >> 63, chinese >> 61};
  }

  __attribute__((noinline)) size_t find_chunks(const uint8_t* window, size_t size, Carry& carry) {
    uint64_t starts[kWindow / 64 + 1], breaks[kWindow / 64 + 1];
    const size_t blocks = (size + 63) / 64;
    for (size_t b = 0; b < blocks; ++b) classify(window + 64 * b, carry, starts[b], breaks[b]);
    Carry ahead = carry;
    classify(window + 64 * blocks, ahead, starts[blocks], breaks[blocks]);

    Set* const sets = sets_.data();
    const int shift = 64 - set_bits_;
    Chunk* chunk = chunks_;
    for (size_t b = 0; b < blocks; ++b) {
      for (uint64_t left = starts[b]; left; left &= left - 1, ++chunk) {
        const size_t start = 64 * b + __builtin_ctzll(left), next = start + 1;
        const uint8_t* at = window + start;
        const uint64_t ends = load<uint64_t>(reinterpret_cast<uint8_t*>(breaks) + next / 8) >> next % 8;
        size_t length = __builtin_ctzll(ends | uint64_t{1} << 56) + 1;
        Key key;
        if (__builtin_expect(length < 16, 1)) {
          key = {load<uint64_t>(at) | fill_[length].low, load<uint64_t>(at + 8) | fill_[length].high};
        } else {
          if (length > 56) length = measure(at);
          key = {long_hash(at, std::min(length, kLongestKey)), kHashed | length};
        }
        const uint64_t spread = (key.low + key.high * 0xBF58476D1CE4E5B9) * 0x9E3779B97F4A7C15;
        *chunk = {key, sets + (spread >> shift), static_cast<uint32_t>(start), static_cast<uint32_t>(length)};
      }
    }
    // In a loop of their own, many more of these wait on the TLB at once.
    for (const Chunk* each = chunks_; each < chunk; ++each) __builtin_prefetch(each->set);
    return chunk - chunks_;
  }

  // The length of a chunk that may run on past its window.
  __attribute__((noinline)) size_t measure(const uint8_t* at) const {
    Carry carry;
    for (size_t done = 0;; done += 64) {
      uint64_t starts, breaks;
      classify(at + done, carry, starts, breaks);
      if (!done) breaks &= ~uint64_t{1};
      if (done >> 31) throw std::length_error("a word of more than 2 GB");
      if (breaks) return done + __builtin_ctzll(breaks);
    }
  }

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

  template <class Resolve>
  __attribute__((noinline)) void look_further(const Chunk& chunk, Bytes bytes, Buffer<Id>& ids,
                                              Resolve& resolve) {
    const Key spilled{chunk.key.low, chunk.key.high ^ kSpilled};
    const size_t proof = bytes.size < 16 ? 0 : bytes.size;
    Entry* ways = chunk.set->ways;
    if (ways[0].key == chunk.key) return ids.append(ways[0].ids, ways[0].count);
    if (const Entry& entry = ways[ways[1].key == spilled]; entry.key == spilled) {
      const auto spill = load<Spill>(entry.ids);
      const Id* stored = spill_.data() + spill.offset;
      if (!proof || !std::memcmp(stored + spill.count, bytes.data, proof))
        return ids.append(stored, spill.count);
    }
    const size_t first = ids.size();
    resolve(bytes, ids);
    if (bytes.size > kLongestKey) return;
    const size_t count = ids.size() - first;
    Entry entry{chunk.key, {}, static_cast<Id>(count)};
    if (proof || count > kInline) {
      if (spill_.size() * sizeof(Id) > kSpillBytes) clear();
      const Spill spill{static_cast<uint32_t>(spill_.size()), static_cast<uint32_t>(count)};
      entry.key = spilled;
      std::memcpy(entry.ids, &spill, sizeof spill);
      spill_.append(ids.data() + first, count);
      const size_t cells = (proof + sizeof(Id) - 1) / sizeof(Id);
      std::memcpy(spill_.room(cells), bytes.data, proof);
      spill_.truncate(spill_.size() + cells);
    } else {
      std::copy_n(ids.data() + first, count, entry.ids);
    }
    ways[1] = std::exchange(ways[0], entry);
  }

  bool split_chinese_;
  LargeVector<Set> sets_;
  int set_bits_ = 0;
  size_t seen_bytes_ = 0;
  Buffer<Id> spill_;
  Key fill_[16];
  Chunk chunks_[kWindow];
};

}  // namespace tok
