// The memory of the word cache: a flat table from a chunk's bytes to its ids.
//
// A set of two entries is one cache line, and an entry holds a short chunk with its first few ids. What does
// not fit spills into a ring, which writes over the oldest.
#pragma once

#include "base/pages.h"
#include "text/texts.h"

namespace tok {

template <class Id>
class WordTable {
 public:
  static constexpr size_t kInline = 16 / sizeof(Id) - 1;

  // Up to 15 bytes are their own key, filled up with 0xFF. A longer chunk has its hash and its size.
  struct Key {
    uint64_t low = 0, high = 0;
    bool operator==(Key other) const { return !((low ^ other.low) | (high ^ other.high)); }
  };
  // If it has spilled, its key is flagged, and `ids` holds a Spill.
  struct Entry {
    Key key;
    Id ids[kInline], count;
  };
  struct alignas(64) Set {
    Entry ways[2];
  };
  struct Query {
    Key key;
    Set* set;
    uint32_t start, size;  // within a text that the caller knows
  };

  // Makes queries. It is copied into hot loops, so that it lives in registers.
  struct Index {
    Set* sets;
    int shift;

    // Reads 16 bytes at least.
    Query query(const uint8_t* text, size_t start, size_t size) const {
      const uint8_t* const at = text + start;
      Key key;
      if (__builtin_expect(size < 16, 1))
        key = {load<uint64_t>(at) | load<uint64_t>(kFill + 16 - size),
               load<uint64_t>(at + 8) | load<uint64_t>(kFill + 24 - size)};
      else
        key = {long_hash(at, std::min(size, kLongestKey)), kHashed | size};
      const uint64_t spread = (key.low + key.high * 0xBF58476D1CE4E5B9) * 0x9E3779B97F4A7C15;
      return {key, sets + (spread >> shift), static_cast<uint32_t>(start), static_cast<uint32_t>(size)};
    }
  };

  // It starts small, so that encoding one sentence does not pay for 32 MB.
  WordTable() { allocate(kSmallBits); }
  void expect(size_t text_bytes) {
    if ((seen_bytes_ += text_bytes) > kSmallInputBytes && set_bits_ == kSmallBits) allocate(kLargeBits);
  }
  void clear() { std::fill(sets_.begin(), sets_.end(), Set{}); }
  Index index() { return {sets_.data(), 64 - set_bits_}; }

  void prefetch_spill(const Query& query) const {
    const Entry& entry = spilled_entry(query);
    if (entry.key == flagged(query.key))
      __builtin_prefetch(ring_.data() + load<Spill>(entry.ids).position % kRingCells);
  }

  // Appends the ids, if they are known.
  bool recall(const Query& query, Bytes bytes, Buffer<Id>& ids) const {
    const Entry* const ways = query.set->ways;
    if (const Entry& entry = ways[ways[1].key == query.key]; entry.key == query.key) {
      Id* const out = ids.room(kInline + 1);
      std::memcpy(out, entry.ids, 16);
      ids.advance_to(out + entry.count);
      return true;
    }
    const Entry& entry = spilled_entry(query);
    if (!(entry.key == flagged(query.key))) return false;
    const auto spill = load<Spill>(entry.ids);
    const Id* const stored = ring_.data() + spill.position % kRingCells;
    if (written_ - spill.position > kRingCells) return false;
    if (bytes.size >= 16 && std::memcmp(stored + spill.count, bytes.data, bytes.size)) return false;
    ids.append(stored, spill.count);
    return true;
  }

  void remember(const Query& query, Bytes bytes, View<Id> ids) {
    const size_t proof = bytes.size < 16 ? 0 : bytes.size;
    const size_t cells = ids.size + (proof + sizeof(Id) - 1) / sizeof(Id);
    if (bytes.size > kLongestKey || cells > kLongestSpill) return;
    Entry entry{query.key, {}, static_cast<Id>(ids.size)};
    if (proof || ids.size > kInline) {
      const Spill spill{written_, static_cast<uint32_t>(ids.size)};
      entry.key = flagged(query.key);
      std::memcpy(entry.ids, &spill, sizeof spill);
      std::memcpy(std::copy(ids.begin(), ids.end(), ring_.data() + written_ % kRingCells), bytes.data, proof);
      written_ += cells;
    } else {
      for (size_t i = 0; i < kInline; ++i) entry.ids[i] = i < ids.size ? ids[i] : 0;
    }
    query.set->ways[1] = std::exchange(query.set->ways[0], entry);
  }

 private:
  static constexpr int kSmallBits = 10, kLargeBits = 19;
  static constexpr size_t kSmallInputBytes = 1 << 17, kLongestKey = 128;
  static constexpr size_t kRingCells = (16 << 20) / sizeof(Id), kLongestSpill = 1024;
  static constexpr uint64_t kSpilled = uint64_t{1} << 56, kHashed = uint64_t{0xFD} << 56;
  static constexpr uint8_t kFill[32] = {0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,
                                        0,   0,   0,   0,   0,   255, 255, 255, 255, 255, 255,
                                        255, 255, 255, 255, 255, 255, 255, 255, 255, 255};

  // The ids, followed by the bytes of a hashed chunk. What starts in the ring may run on behind it.
  struct Spill {
    uint64_t position;  // counted from the ring's first round
    uint32_t count;
  } __attribute__((packed));

  static Key flagged(Key key) { return {key.low, key.high ^ kSpilled}; }
  // The newer one, since the ring may have lost what the older one points to.
  static const Entry& spilled_entry(const Query& query) {
    return query.set->ways[!(query.set->ways[0].key == flagged(query.key))];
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

  void allocate(int set_bits) {
    sets_ = Pages<Set>(size_t{1} << set_bits);
    set_bits_ = set_bits;
  }

  Pages<Set> sets_;
  int set_bits_ = 0;
  size_t seen_bytes_ = 0;
  Pages<Id> ring_{kRingCells + kLongestSpill};
  uint64_t written_ = 0;
};

}  // namespace tok
