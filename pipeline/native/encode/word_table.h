// The memory of the word cache: a flat table from a chunk's bytes to its ids.
//
// A set of two entries is one cache line, and an entry holds a short chunk with its first few ids. What does
// not fit spills into a ring, which writes over the oldest.
#pragma once

#include "base/pages.h"
#include "encode/word_key.h"

namespace tok {

template <class Id>
class WordTable {
 public:
  static constexpr size_t kInline = 16 / sizeof(Id) - 1;

  using Key = WordKey;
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

  // It starts small, so that encoding one sentence does not pay for megabytes.
  WordTable() { allocate(kSmallBits); }
  void expect(size_t text_bytes) {
    if ((seen_bytes_ += text_bytes) > kSmallInputBytes && set_bits_ == kSmallBits) allocate(kLargeBits);
  }
  void clear() { std::fill(sets_.begin(), sets_.end(), Set{}); }
  Set* sets() const { return sets_.data(); }
  SetIndex index() const { return {reinterpret_cast<const uint8_t*>(sets()), 64 - set_bits_}; }

  // Reads 16 bytes at least.
  Query query(const uint8_t* text, uint32_t start, uint32_t size) const {
    const Key key = Key::of(text + start, size);
    return {key, sets() + index().set_of(key), start, size};
  }

  // With no branch, since about half of all that are asked for have spilled.
  void prefetch_spill(const Query& query) const {
    const Entry& entry = spilled_entry(query);
    const auto spill = load<Spill>(entry.ids);
    const size_t if_spilled = -size_t{entry.key == flagged(query.key)};
    const size_t first = spill.position % kRingCells, proof = query.size > Key::kLongestPlain ? query.size : 0;
    __builtin_prefetch(ring_.data() + (first & if_spilled));
    __builtin_prefetch(ring_.data() + ((first + spill.count + proof / sizeof(Id) - 1) & if_spilled));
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
    if (bytes.size > Key::kLongestHashed || cells > kLongestSpill) return;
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
  static constexpr size_t kSmallInputBytes = 1 << 17;
  static constexpr size_t kRingCells = (16 << 20) / sizeof(Id), kLongestSpill = 1024;
  static constexpr uint64_t kSpilled = uint64_t{1} << 56;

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
