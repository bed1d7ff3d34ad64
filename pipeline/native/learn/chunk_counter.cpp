#include "learn/chunk_counter.h"

#include <numeric>
#include <stdexcept>

#include "base/hash.h"

namespace tok {
namespace {

constexpr size_t kWindowBlocks = 16, kWindow = 64 * kWindowBlocks;
constexpr uint64_t kLong = uint64_t{0xFD} << 56;

// Sixteen bytes from kFill + 16 - n are n zeros and then 0xFF, which no text holds.
constexpr uint64_t kFill[4] = {0, 0, ~uint64_t{0}, ~uint64_t{0}};

}  // namespace

ChunkCounter::ChunkCounter(const Splitter& splitter) : splitter_(splitter.clone()) {
  if (!splitter.words_are_chunks()) throw std::invalid_argument("this splitter needs a Counter");
}

inline uint32_t ChunkCounter::hash_of(Key key) {
  const __uint128_t product = __uint128_t{key.low ^ 0x9E3779B97F4A7C15} * (key.high ^ 0xBF58476D1CE4E5B9);
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product) >> 32;
}

inline ChunkCounter::Stretch ChunkCounter::stretch(size_t start, size_t size, uint32_t document) const {
  const uint8_t* const at = text_ + start;
  Key key;
  if (__builtin_expect(size >= 16, 0)) {
    key = {quick_hash(at, size), kLong | size};
  } else {
    const uint8_t* const fill = reinterpret_cast<const uint8_t*>(kFill) + 16 - size;
    key = {load<uint64_t>(at) | load<uint64_t>(fill), load<uint64_t>(at + 8) | load<uint64_t>(fill + 8)};
  }
  return {key, hash_of(key), uint32_t(start), uint32_t(size), document};
}

// Where it is, or would go.
inline uint32_t& ChunkCounter::slot_of(const Stretch& word) {
  for (size_t at = word.hash;; ++at) {
    uint32_t& slot = table_[at & (table_.size() - 1)];
    if (!slot) return slot;
    const Entry& entry = entries_[slot];
    if (entry.key == word.key &&
        (word.size < 16 || !std::memcmp(text_ + entry.start, text_ + word.start, word.size)))
      return slot;
  }
}

inline void ChunkCounter::tick(Entry& entry, uint32_t document) {
  ++entry.count;
  entry.documents += std::exchange(entry.last_document, document) != document;
}

// Only words are in the table, so a chunk that is there needs no splitting. A barrier passes for a word,
// which spares a branch that would be a guess.
inline void ChunkCounter::count_chunks(View<Stretch> chunks) {
  constexpr size_t kAhead = 12;
  for (size_t i = 0; i < chunks.size; ++i) {
    const Stretch &chunk = chunks[i], &later = chunks[std::min(i + kAhead, chunks.size - 1)];
    __builtin_prefetch(&entries_[table_[later.hash & (table_.size() - 1)]]);
    Entry& entry = entries_[table_[chunk.hash & (table_.size() - 1)]];
    if (__builtin_expect(entry.key == chunk.key && chunk.size < 16, 1))
      tick(entry, chunk.document);
    else
      count_carefully(chunk);
  }
}

__attribute__((noinline)) void ChunkCounter::count_carefully(const Stretch& chunk) {
  if (const uint32_t known = slot_of(chunk)) return tick(entries_[known], chunk.document);
  const auto count_word = [&](const uint8_t* at, size_t size) {
    if (4 * entries_.size() > table_.size()) double_table();
    const Stretch word = size == chunk.size ? chunk : stretch(at - text_, size, chunk.document);
    uint32_t& slot = slot_of(word);
    if (!slot) {
      slot = entries_.size();
      entries_.push_back({word.key, word.start, 0, 0, 0});
      sizes_.push_back(word.size);
    }
    tick(entries_[slot], chunk.document);
  };
  const uint8_t* const begin = text_ + chunk.start;
  if (is_barrier(*begin)) return count_word(begin, 1);
  words_.clear();
  splitter_->split({begin, chunk.size}, words_);
  for (Bytes word : words_) count_word(word.data, word.size);
}

void ChunkCounter::double_table() {
  table_ = LargeVector<uint32_t>(2 * table_.size());
  for (uint32_t index = 1; index < entries_.size(); ++index) {
    size_t at = hash_of(entries_[index].key);
    while (table_[at &= table_.size() - 1]) ++at;
    table_[at] = index;
  }
}

Words ChunkCounter::take_words() {
  const size_t most = entries_.size();
  Words words{Buffer<uint8_t>(std::accumulate(sizes_.begin(), sizes_.end(), size_t{16})),
              Buffer<int64_t>(most), Buffer<int64_t>(most), Buffer<int64_t>(most)};
  size_t count = 0, end = 0;
  for (size_t index = 1; index < most; ++index) {
    const Entry& entry = entries_[index];
    if (sizes_[index] == 1 && is_barrier(entry.key.low)) continue;
    if (sizes_[index] < 16)
      std::memcpy(&words.text[end], &entry.key, 16);
    else
      std::memcpy(&words.text[end], text_ + entry.start, sizes_[index]);
    words.ends[count] = end += sizes_[index];
    words.counts[count] = entry.count;
    words.documents[count++] = entry.documents;
  }
  words.text.truncate(end);
  for (auto* column : {&words.ends, &words.counts, &words.documents}) column->truncate(count);
  entries_.resize(1);
  sizes_.resize(1);
  std::fill(table_.begin(), table_.end(), 0);
  return words;
}

Words ChunkCounter::count(Stream stream) {
  const Bytes text = stream.text;
  if (text.size > UINT32_MAX) throw std::length_error("a document of more than 4 GB");
  text_ = text.data;
  uint32_t document = 1;
  Stretch chunks[kWindow];
  size_t start = 0;  // of the chunk whose end is still to be found; the last is a kEnd
  for (size_t base = 0; base < text.size; base += kWindow) {
    Cuts cuts[kWindowBlocks];
    const size_t size = std::min(kWindow, text.size - base), blocks = (size + 63) / 64;
    splitter_->cut(text.data + base, base == 0, blocks, cuts);
    if (size % 64) cuts[blocks - 1].breaks &= (uint64_t{1} << size % 64) - 1;
    if (base == 0) cuts[0].breaks &= ~uint64_t{1};

    Stretch* last = chunks;
    for (size_t block = 0; block < blocks; ++block) {
      for (uint64_t left = cuts[block].breaks; left; left &= left - 1, ++last) {
        const size_t end = base + 64 * block + __builtin_ctzll(left);
        *last = stretch(start, end - start, document);
        __builtin_prefetch(&table_[last->hash & (table_.size() - 1)]);
        document += text.data[start] == kEnd;
        start = end;
      }
    }
    count_chunks({chunks, size_t(last - chunks)});
  }
  return take_words();
}

}  // namespace tok
