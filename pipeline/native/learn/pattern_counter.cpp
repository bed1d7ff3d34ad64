#include "learn/pattern_counter.h"

#include <stdexcept>

#include "base/hash.h"

namespace tok {
namespace {

constexpr size_t kWindowBlocks = 16, kWindow = 64 * kWindowBlocks;
constexpr uint64_t kLong = uint64_t{0xFD} << 56;

// Sixteen bytes from kFill + 16 - n are n zeros and then 0xFF, which no text holds.
constexpr uint64_t kFill[4] = {0, 0, ~uint64_t{0}, ~uint64_t{0}};

}  // namespace

inline PatternCounter::Stretch PatternCounter::stretch(size_t start, size_t size) const {
  const uint8_t* const at = text_ + start;
  if (__builtin_expect(size >= 16, 0))
    return {hash_bytes(0, at, size), kLong | size, uint32_t(start), uint32_t(size)};
  const uint8_t* const fill = reinterpret_cast<const uint8_t*>(kFill) + 16 - size;
  return {load<uint64_t>(at) | load<uint64_t>(fill), load<uint64_t>(at + 8) | load<uint64_t>(fill + 8),
          uint32_t(start), uint32_t(size)};
}

inline size_t PatternCounter::home_of(uint64_t low, uint64_t high) const {
  return (low + high * 0xBF58476D1CE4E5B9) * 0x9E3779B97F4A7C15 >> (64 - table_bits_);
}

// Where it is, or would go.
inline PatternCounter::Slot& PatternCounter::slot_of(const Stretch& word) {
  for (size_t at = home_of(word.low, word.high);; at = (at + 1) & (table_.size() - 1)) {
    Slot& slot = table_[at];
    const bool same_key = !((slot.low ^ word.low) | (slot.high ^ word.high));
    if (same_key && (word.size < 16 || !std::memcmp(text_ + slot.start, text_ + word.start, word.size)))
      return slot;
    if (!slot.count) return slot;
  }
}

inline void PatternCounter::tick(Slot& slot) {
  ++slot.count;
  slot.documents += std::exchange(slot.last_document, document_) != document_;
}

// Only words are in the table, so a chunk that is there needs no splitting.
__attribute__((noinline)) void PatternCounter::count_new_chunk(const Stretch& chunk) {
  const uint8_t* const begin = text_ + chunk.start;
  if (*begin == kEnd) {
    ++document_;
    return;
  }
  for_each_word(pattern_, begin, begin + chunk.size, [&](const uint8_t* at, size_t size) {
    if (2 * seen_.size() >= table_.size()) double_table();
    const Stretch word = size == chunk.size ? chunk : stretch(at - text_, size);
    Slot& slot = slot_of(word);
    if (!slot.count) {
      slot = {word.low, word.high, word.start, 0, 0, 0};
      seen_.push_back({uint32_t(&slot - table_.data()), word.size});
    }
    tick(slot);
  });
}

void PatternCounter::double_table() {
  const LargeVector<Slot> old = std::exchange(table_, LargeVector<Slot>(size_t{1} << ++table_bits_));
  for (Seen& seen : seen_) {
    const Slot& moving = old[seen.slot];
    Slot& slot = slot_of({moving.low, moving.high, moving.start, seen.size});
    slot = moving;
    seen.slot = &slot - table_.data();
  }
}

Words PatternCounter::count(const Texts& texts) {
  const Bytes text = texts.bytes();
  if (text.size > UINT32_MAX) throw std::length_error("a document of more than 4 GB");
  text_ = text.data;
  document_ = 1;
  const PatternSplitter splitter(pattern_);
  Stretch chunks[kWindow];
  size_t start = 0;  // of the chunk whose end is still to be found; the last is a kEnd
  for (size_t base = 0; base < text.size; base += kWindow) {
    Cuts cuts[kWindowBlocks];
    const size_t size = std::min(kWindow, text.size - base), blocks = (size + 63) / 64;
    splitter.cut(text.data + base, base == 0, blocks, cuts);
    if (size % 64) cuts[blocks - 1].starts &= (uint64_t{1} << size % 64) - 1;
    if (base == 0) cuts[0].starts &= ~uint64_t{1};

    Stretch* last = chunks;
    for (size_t block = 0; block < blocks; ++block) {
      for (uint64_t left = cuts[block].starts; left; left &= left - 1, ++last) {
        const size_t end = base + 64 * block + __builtin_ctzll(left);
        *last = stretch(start, end - start);
        __builtin_prefetch(&table_[home_of(last->low, last->high)]);
        start = end;
      }
    }
    for (const Stretch* chunk = chunks; chunk < last; ++chunk) {
      if (Slot& slot = slot_of(*chunk); slot.count)
        tick(slot);
      else
        count_new_chunk(*chunk);
    }
  }

  Words words;
  for (const Seen& seen : seen_) {
    const Slot slot = std::exchange(table_[seen.slot], {});
    append(words, {text_ + slot.start, seen.size}, slot.count, slot.documents);
  }
  seen_.clear();
  return words;
}

}  // namespace tok
