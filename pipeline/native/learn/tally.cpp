#include "learn/tally.h"

#include <stdexcept>

#include "base/hash.h"

namespace tok {
namespace {

// Which words are dropped depends on how many are added between two looks at the budget.
constexpr size_t kBatch = 32;
// The slots that they read must stay in the cache until the new words are put there.
constexpr size_t kWordsTogether = 128 * kBatch;

// Which words are dropped depends on this one.
uint32_t lot_of(Bytes word) { return hash_bytes(0, word.data, word.size) >> 54; }

// Nothing depends on this one, which takes no loop for a short word.
inline uint32_t hash_of(Bytes word) {
  const uint8_t* const at = word.data;
  const size_t size = word.size;
  if (size > 16) return quick_hash(at, size);
  if (size < 4) return size ? mix(at[0] | at[size / 2] << 8 | at[size - 1] << 16 | size << 24) : 0;
  const size_t step = size / 8 * 4;
  const uint64_t head = uint64_t{load<uint32_t>(at)} << 32 | load<uint32_t>(at + step);
  const uint64_t tail = uint64_t{load<uint32_t>(at + size - 4)} << 32 | load<uint32_t>(at + size - 4 - step);
  return mix(head * 0x9E3779B97F4A7C15 + size + (tail ^ tail >> 29) * 0xBF58476D1CE4E5B9);
}

// It makes no call for a short word.
inline bool same_bytes(const uint8_t* one, const uint8_t* other, size_t size) {
  if (size > 16 || !size) return !size || !std::memcmp(one, other, size);
  if (size < 4)
    return (one[0] == other[0]) & (one[size / 2] == other[size / 2]) & (one[size - 1] == other[size - 1]);
  const auto differ = [&](size_t at) { return load<uint32_t>(one + at) ^ load<uint32_t>(other + at); };
  const size_t step = size / 8 * 4;
  return !(differ(0) | differ(step) | differ(size - 4 - step) | differ(size - 4));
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

std::vector<Words> shares_of(const Words& words, size_t count) {
  if (!count) throw std::invalid_argument("there must be a share");
  std::vector<Words> shares(count);
  for (size_t i = 0; i < words.ends.size(); ++i) {
    const uint64_t hash = hash_bytes(1, words[i].data, words[i].size) >> 32;
    append(shares[hash * count >> 32], words[i], words.counts[i], words.documents[i]);
  }
  return shares;
}

Words draw_evenly(const Words& words, size_t points) {
  if (!points) throw std::invalid_argument("there must be a point");
  const auto bytes_of = [&](size_t i) { return words[i].size * uint64_t(words.counts[i]); };
  uint64_t total = 0;
  for (size_t i = 0; i < words.ends.size(); ++i) total += bytes_of(i);
  const uint64_t step = std::max<uint64_t>(1, total / points);
  Words drawn;
  uint64_t since_point = 0;
  for (size_t i = 0; i < words.ends.size(); ++i) {
    since_point += bytes_of(i);
    if (since_point < step) continue;
    append(drawn, words[i], since_point / step, words.documents[i]);
    since_point %= step;
  }
  return drawn;
}

uint32_t Tally::index_of(Bytes word) { return index_of(word, hash_of(word)); }

uint32_t Tally::index_of(Bytes word, uint32_t hash) {
  reserve_slots(size() + 1);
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

inline size_t Tally::slot_of(Bytes word, uint32_t hash) const {
  for (size_t at = hash;; ++at) {
    const Slot slot = table_[at &= table_.size() - 1];
    if (!slot.number) return at;
    if (slot.hash != hash) continue;
    const Bytes known = words[slot.number - 1];
    if (known.size == word.size && same_bytes(known.data, word.data, word.size)) return at;
  }
}

void Tally::insert(Slot slot) {
  size_t at = slot.hash;
  while (table_[at &= table_.size() - 1].number) ++at;
  table_[at] = slot;
}

void Tally::reserve_slots(size_t words) {
  size_t slots = table_.size();
  while (slots < 2 * words) slots *= 2;
  if (slots == table_.size()) return;
  for (const Slot slot : std::exchange(table_, LargeVector<Slot>(slots)))
    if (slot.number) insert(slot);
}

void Tally::add(WordsView more, size_t budget_bytes) {
  if (more.ends.size > UINT32_MAX) throw std::length_error("too many words");
  if (!size()) reserve_slots(std::min(more.ends.size, budget_bytes / kOwnPrice.word));
  Buffer<NewWord> unknown;
  for (size_t first = 0, last; first < more.ends.size; first = last) {
    last = end_of_stretch(more, first, budget_bytes);
    add_known(more, first, last, unknown);
    add_new(more, unknown.view());
    if (bytes(kOwnPrice) > budget_bytes) keep_commonest(budget_bytes / 2, kOwnPrice);
  }
}

// The end of one batch, or of several that fit the budget even if all their words are new.
size_t Tally::end_of_stretch(WordsView more, size_t first, size_t budget_bytes) const {
  for (size_t batches = kWordsTogether / kBatch;; batches /= 2) {
    const size_t last = std::min(more.ends.size, first + batches * kBatch);
    const size_t text = more[last - 1].end() - more[first].begin();
    const size_t at_worst = bytes(kOwnPrice) + (last - first) * kOwnPrice.word + text * kOwnPrice.byte;
    if (batches == 1 || at_worst <= budget_bytes) return last;
  }
}

// A word's slot, its end and its bytes each take a wait for memory. Each is fetched for many words together.
void Tally::add_known(WordsView more, size_t first, size_t last, Buffer<NewWord>& unknown) {
  constexpr size_t kTogether = 128;
  unknown.truncate(0);
  NewWord* next = unknown.room(last - first);
  const size_t mask = table_.size() - 1;
  for (; first < last; first += kTogether) {
    const size_t count = std::min(kTogether, last - first);
    uint32_t hashes[kTogether];
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = hash_of(more[first + i]);
      __builtin_prefetch(&table_[hashes[i] & mask]);
    }
    uint32_t likely[kTogether];  // the indices of the first words with the same hashes
    size_t found = 0;
    for (size_t i = 0; i < count; ++i) {
      size_t at = hashes[i] & mask;
      while ((table_[at].number != 0) & (table_[at].hash != hashes[i])) at = (at + 1) & mask;
      const uint32_t number = table_[at].number, index = std::max(number, 1u) - 1;
      for (const auto* column : {&words.ends, &words.counts, &words.documents})
        __builtin_prefetch(column->data() + index);
      likely[found] = index;
      found += number != 0;
    }
    for (size_t i = 0; i < found; ++i) __builtin_prefetch(words[likely[i]].data);
    for (size_t i = 0; i < count; ++i) {
      if (const uint32_t number = table_[slot_of(more[first + i], hashes[i])].number) {
        words.counts[number - 1] += more.counts[first + i];
        words.documents[number - 1] += more.documents[first + i];
      } else {
        *next++ = {uint32_t(first + i), hashes[i]};
      }
    }
  }
  unknown.advance_to(next);
}

void Tally::add_new(WordsView more, View<NewWord> unknown) {
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < unknown.size; ++i) {
    if (i + kAhead < unknown.size)
      __builtin_prefetch(&table_[unknown[i + kAhead].hash & (table_.size() - 1)]);
    const uint32_t from = unknown[i].index, index = index_of(more[from], unknown[i].hash);
    words.counts[index] += more.counts[from];
    words.documents[index] += more.documents[from];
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
