// The memory of the word cache: a flat table from a chunk's bytes to its ids.
//
// A set of two entries is one cache line, and an entry holds a short chunk with its first few ids. What does
// not fit spills into a ring, which writes over the oldest. The table doubles as it fills, up to a limit.
#pragma once

#include "base/lanes.h"
#include "base/pages.h"
#include "encode/word_key.h"

namespace tok {

template <class Id>
class WordTable {
 public:
  static constexpr size_t kInline = 16 / sizeof(Id) - 1;

  // If it has spilled, its key is flagged, and `ids` holds a Spill.
  struct Entry {
    WordKey key;
    Id ids[kInline], count;
  };
  struct alignas(64) Set {
    Entry ways[2];  // the newer one first
  };
  // It is good until the table grows.
  struct Query {
    WordKey key;
    Set* set;
    uint32_t start, size;  // within a text that the caller knows
  };

  void clear() { std::fill_n(sets(), set_count(), Set{}); }
  Set* sets() const { return sets_.data(); }
  SetIndex index() const { return {reinterpret_cast<const uint8_t*>(sets()), 64 - set_bits_}; }

  // Reads 16 bytes at least.
  Query query(const uint8_t* text, uint32_t start, uint32_t size) const {
    const WordKey key = WordKey::of(text + start, size);
    return {key, sets() + index().set_of(key), start, size};
  }

  // It grows when half full, before many chunks have pushed each other out.
  void grow_if_crowded() {
    while (set_bits_ < kMostBits && remembered_ > set_count()) grow();
  }

  // With no branch, since about half of all that are asked for have spilled. GCC drops a call to a function
  // that only prefetches, unless it is inlined first.
  __attribute__((always_inline)) void prefetch_spill(const Query& query) const {
    const Entry& entry = spilled_entry(query);
    const auto spill = load<Spill>(entry.ids);
    const size_t if_spilled = -size_t{entry.key == flagged(query.key)}, first = spill.position % kRingCells;
    const size_t last =
        first + std::max<size_t>(spill.count + proof_size(query.size) / sizeof(Id), 31 / sizeof(Id));
    __builtin_prefetch(ring_.data() + (first & if_spilled));
    __builtin_prefetch(ring_.data() + (last & if_spilled));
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
    if (written_ - spill.position > kRingCells - kOverrunCells) return false;
    if (proof_size(bytes.size) && !starts_with(reinterpret_cast<const uint8_t*>(stored + spill.count), bytes))
      return false;
    // Not by copy_short, which would read a line that was not prefetched.
    Id* const out = ids.room(spill.count + 32 / sizeof(Id));
    std::memcpy(out, stored, 32);
    for (size_t i = 32 / sizeof(Id); i < spill.count; i += 32 / sizeof(Id))
      std::memcpy(out + i, stored + i, 32);
    ids.advance_to(out + spill.count);
    return true;
  }

  // Reads kOverrunBytes behind the bytes and behind the ids.
  void remember(const Query& query, Bytes bytes, View<Id> ids) {
    const size_t proof = proof_size(bytes.size), cells = ids.size + (proof + sizeof(Id) - 1) / sizeof(Id);
    if (bytes.size > WordKey::kLongestHashed || cells > kLongestSpill) return;
    ++remembered_;
    Entry& entry = query.set->ways[0];
    query.set->ways[1] = entry;
    if (proof || ids.size > kInline) {
      const Spill spill{written_, static_cast<uint32_t>(ids.size)};
      entry.key = flagged(query.key);
      std::memcpy(entry.ids, &spill, sizeof spill);
      Id* const ids_end = copy_short(ids, ring_.data() + written_ % kRingCells);
      copy_short(Bytes{bytes.data, proof}, reinterpret_cast<uint8_t*>(ids_end));
      written_ += cells;
    } else {
      entry.key = query.key;
      std::memcpy(entry.ids, ids.data, sizeof entry.ids);
      entry.count = ids.size;
    }
  }

 private:
  // It starts at 64 KB, so that encoding one sentence does not pay for a huge page. It ends at 32 MB: on 1 GB
  // of many languages, a table and a ring four times as large missed a quarter less, and were no faster.
  static constexpr int kFirstBits = 10, kMostBits = 19;
  static constexpr size_t kRingCells = (16 << 20) / sizeof(Id), kLongestSpill = 1024;
  static constexpr size_t kOverrunCells = kOverrunBytes / sizeof(Id);
  static constexpr uint64_t kSpilled = uint64_t{1} << 56;  // a key has this bit, and a flagged one has not

  // The ids, followed by the bytes of a hashed chunk. What starts in the ring may run on behind it.
  struct Spill {
    uint64_t position;  // counted from the ring's first round
    uint32_t count;
  } __attribute__((packed));

  static WordKey flagged(WordKey key) { return {key.low, key.high ^ kSpilled}; }
  static size_t proof_size(size_t size) { return size & -size_t{size > WordKey::kLongestPlain}; }
  // The newer one, since the ring may have lost what the older one points to.
  static const Entry& spilled_entry(const Query& query) {
    return query.set->ways[!(query.set->ways[0].key == flagged(query.key))];
  }

  // For 16 bytes or more.
  static bool starts_with(const uint8_t* text, Bytes bytes) {
    auto differences = [&](size_t at) { return load<Lanes>(text + at) != load<Lanes>(bytes.data + at); };
    Truths found = differences(0) | differences(bytes.size - 16);
    for (size_t at = 16; at + 16 < bytes.size; at += 16) found |= differences(at);
    return !bits(found);
  }

  size_t set_count() const { return size_t{1} << set_bits_; }

  // The entries of each set go to two neighbours, so this works in place from the back.
  __attribute__((noinline)) void grow() {
    if (set_bits_ == kFirstBits) {
      Pages<Set> all(size_t{1} << kMostBits);
      std::copy_n(sets(), set_count(), all.data());
      sets_ = std::move(all);
    }
    const size_t count = set_count();
    ++set_bits_;
    Set* const sets = sets_.data();
    const SetIndex larger = index();
    for (size_t set = count; set--;) {
      const Set old = sets[set];
      size_t sides[2];
      for (int way = 0; way < 2; ++way)
        sides[way] = larger.set_of({old.ways[way].key.low, old.ways[way].key.high | kSpilled}) % 2;
      sets[2 * set] = sets[2 * set + 1] = Set{};
      sets[2 * set + sides[0]].ways[0] = old.ways[0];
      sets[2 * set + sides[1]].ways[sides[0] == sides[1]] = old.ways[1];
    }
  }

  Pages<Set> sets_{size_t{1} << kFirstBits};
  int set_bits_ = kFirstBits;
  size_t remembered_ = 0;
  Pages<Id> ring_{kRingCells + kLongestSpill + 2 * kOverrunCells};
  uint64_t written_ = 0;
};

}  // namespace tok
