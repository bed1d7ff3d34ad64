#include "learn/tally.h"

#include "base/hash.h"

namespace tok {
namespace {

// Which words are dropped depends on this one.
uint32_t lot_of(Bytes word) { return hash_bytes(0, word.data, word.size) >> 54; }

// Nothing depends on this one, which takes no loop for a short word.
uint32_t hash_of(Bytes word) {
  const uint8_t* const at = word.data;
  const size_t size = word.size;
  if (size > 16) return hash_bytes(0, at, size);
  if (size < 4) return size ? mix(at[0] | at[size / 2] << 8 | at[size - 1] << 16 | size << 24) : 0;
  const size_t step = size / 8 * 4;
  const uint64_t head = uint64_t{load<uint32_t>(at)} << 32 | load<uint32_t>(at + step);
  const uint64_t tail = uint64_t{load<uint32_t>(at + size - 4)} << 32 | load<uint32_t>(at + size - 4 - step);
  return mix(head * 0x9E3779B97F4A7C15 + size + (tail ^ tail >> 29) * 0xBF58476D1CE4E5B9);
}

void count_letters(Bytes word, int64_t count, std::vector<int64_t>& letters) {
  for (const uint8_t* at = word.begin(); at < word.end();) {
    const bool inner = at != word.begin();
    const size_t letter = 2 * next_utf8(at) + inner;
    if (letter >= letters.size()) letters.resize(letter + 1);
    letters[letter] += count;
  }
}

}  // namespace

void append(Words& words, Bytes word, int64_t count, int64_t documents) {
  words.text.append(word.data, word.size);
  words.ends.push(words.text.size());
  words.counts.push(count);
  words.documents.push(documents);
}

uint32_t Tally::index_of(Bytes word) { return index_of(word, hash_of(word)); }

uint32_t Tally::index_of(Bytes word, uint32_t hash) {
  if (2 * size() >= table_.size()) double_table();
  Slot& slot = table_[slot_of(word, hash)];
  if (!slot.number) {
    append(words, word, 0, 0);
    slot = {hash, static_cast<uint32_t>(size())};
  }
  return slot.number - 1;
}

uint32_t Tally::number_of(Bytes word) const { return table_[slot_of(word, hash_of(word))].number; }

int64_t Tally::documents_of(Bytes word) const {
  const uint32_t number = number_of(word);
  return number ? words.documents[number - 1] : 0;
}

size_t Tally::slot_of(Bytes word, uint32_t hash) const {
  for (size_t at = hash;; ++at) {
    const Slot slot = table_[at &= table_.size() - 1];
    if (!slot.number) return at;
    if (slot.hash != hash) continue;
    const Bytes known = words[slot.number - 1];
    if (known.size == word.size && !std::memcmp(known.data, word.data, word.size)) return at;
  }
}

void Tally::insert(Slot slot) {
  size_t at = slot.hash;
  while (table_[at &= table_.size() - 1].number) ++at;
  table_[at] = slot;
}

void Tally::double_table() {
  for (const Slot slot : std::exchange(table_, LargeVector<Slot>(2 * table_.size())))
    if (slot.number) insert(slot);
}

void Tally::add(WordsView more, size_t budget_bytes) {
  constexpr size_t kBatch = 32;
  if (!size() && table_.size() < 2 * more.ends.size) {  // spares doubling it again and again
    size_t slots = table_.size();
    while (slots < 2 * std::min(more.ends.size, budget_bytes / kOwnPrice.word)) slots *= 2;
    table_ = LargeVector<Slot>(slots);
  }
  for (size_t first = 0; first < more.ends.size; first += kBatch) {
    const size_t count = std::min(kBatch, more.ends.size - first);
    uint32_t hashes[kBatch];
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = hash_of(more[first + i]);
      __builtin_prefetch(&table_[hashes[i] & (table_.size() - 1)]);
    }
    for (size_t i = 0; i < count; ++i)
      if (const uint32_t number = table_[hashes[i] & (table_.size() - 1)].number)
        for (const auto* column : {&words.ends, &words.counts, &words.documents})
          __builtin_prefetch(&(*column)[number - 1]);
    for (size_t i = 0; i < count; ++i)
      if (const uint32_t number = table_[hashes[i] & (table_.size() - 1)].number)
        __builtin_prefetch(&words.text[words.ends[number - 1] - 1]);
    for (size_t i = 0; i < count; ++i) {
      const uint32_t index = index_of(more[first + i], hashes[i]);
      words.counts[index] += more.counts[first + i];
      words.documents[index] += more.documents[first + i];
    }
    if (bytes(kOwnPrice) > budget_bytes) keep_commonest(budget_bytes / 2, kOwnPrice);
  }
}

void Tally::keep_commonest(size_t budget_bytes, Price price) {
  if (bytes(price) <= budget_bytes) return;
  // Counts are ranked by their four leading bits. Ties are told apart by hash, so that the survivors come
  // from all over the corpus.
  auto rank = [&](size_t i) {
    const uint64_t count = words.counts[i], exponent = 60 - __builtin_clzll(count | 8);
    return (8 * exponent + (count >> exponent)) << 10 | lot_of(words[i]);
  };
  std::vector<size_t> cost_at_rank(512 << 10);
  for (size_t i = 0; i < size(); ++i) cost_at_rank[rank(i)] += price.word + words[i].size * price.byte;
  size_t lowest_kept = cost_at_rank.size();
  for (size_t cost = 0; (cost += cost_at_rank[lowest_kept - 1]) <= budget_bytes;) --lowest_kept;

  Words kept;
  for (size_t i = 0; i < size(); ++i) {
    if (rank(i) >= lowest_kept) {
      append(kept, words[i], words.counts[i], words.documents[i]);
    } else {
      count_letters(words[i], words.counts[i], dropped_letters_);
      dropped += words.counts[i];
    }
  }
  words = std::move(kept);
  std::fill(table_.begin(), table_.end(), Slot{});
  for (uint32_t i = 0; i < size(); ++i) insert({hash_of(words[i]), i + 1});
}

std::map<uint32_t, int64_t> Tally::letters() const {
  std::vector<int64_t> counts = dropped_letters_;
  for (size_t i = 0; i < size(); ++i) count_letters(words[i], words.counts[i], counts);
  std::map<uint32_t, int64_t> letters;
  for (size_t letter = 0; letter < counts.size(); ++letter)
    if (counts[letter]) letters.emplace(letter, counts[letter]);
  return letters;
}

}  // namespace tok
