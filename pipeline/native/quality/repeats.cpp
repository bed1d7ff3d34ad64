#include "quality/repeats.h"

#include "base/hash.h"

namespace tok::quality {
namespace {

constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;
constexpr size_t kLongestTop = 4, kLongestNgram = 10;

int rule_of(size_t n) { return kMaxTop2gram + n - 2; }

template <class T>
void fill_with_zeros(Buffer<T>& buffer, size_t size) {
  buffer.truncate(0);
  buffer.advance_to(std::fill_n(buffer.room(size), size, 0));
}

size_t characters_of(View<Word> words, size_t start, size_t n) {
  size_t characters = 0;
  for (size_t i = start; i < start + n; ++i) characters += words[i].length;
  return characters;
}

}  // namespace

void FirstPlaces::reset(size_t most_hashes) {
  shift_ = __builtin_clzll(4 * most_hashes + 1);
  fill_with_zeros(slots_, size_t{1} << (64 - shift_));
  hashes_.room(most_hashes);
}

inline uint32_t FirstPlaces::first_of(uint64_t hash, uint32_t place) {
  hashes_[place] = hash;
  for (size_t slot = hash * kSpread >> shift_;; slot = (slot + 1) & (slots_.size() - 1)) {
    // An empty slot is taken by arithmetic, since no processor can guess whether a hash is new.
    const uint32_t held = slots_[slot], first = held - 1 + ((place + 1) & -uint32_t{!held});
    slots_[slot] = first + 1;
    if (hashes_[first] == hash) return first;
  }
}

Copies Repeats::copies_among(View<Bytes> parts) {
  Copies copies;
  places_.reset(parts.size);
  for (size_t i = 0; i < parts.size; ++i)
    if (places_.first_of(hash_word(parts[i]), i) != i)
      ++copies.count, copies.characters += length_of(parts[i]);
  return copies;
}

void Repeats::judge_lines(Bytes text, size_t length, Trial& trial) {
  const auto judge = [&](Rule by_count, Rule by_characters) {
    const Copies copies = copies_among(parts_.view());
    trial.at_most(by_count, copies.count, parts_.size());
    trial.at_most(by_characters, copies.characters, length);
  };
  parts_.truncate(0);
  bool begins = true;
  for_lines(Kinds::shared().stripped(text), [&](Bytes line) {
    if (line.size && begins) parts_.push(line);
    if (line.size) parts_[parts_.size() - 1] = span(parts_[parts_.size() - 1].begin(), line.end());
    begins = !line.size;
  });
  judge(kMaxDuplicateParagraphs, kMaxDuplicateParagraphChars);

  parts_.truncate(0);
  for_lines(text, [&](Bytes line) {
    if (line.size) parts_.push(line);
  });
  judge(kMaxDuplicateLines, kMaxDuplicateLineChars);
}

// Most prose is so far within these rules that two rough bounds show it without counting.
void Repeats::judge_ngrams(View<Word> words, size_t length, Trial& trial) {
  if (words.size < 2) return;
  const double top = double(bound_on_top(words)) / length,
               duplicates = double(bound_on_duplicates(words)) / length;
  size_t longest = 0;
  for (size_t n = 2; n <= std::min(kLongestNgram, words.size); ++n)
    if (trial.needs(rule_of(n)) && (n <= kLongestTop ? top : duplicates) > trial.threshold(rule_of(n)))
      longest = n;
  for (size_t n = 2; n <= longest && trial.failed() < 0; ++n) {
    lengthen(words, n);
    trial.at_most(rule_of(n), n <= kLongestTop ? top_characters(words, n) : duplicate_characters(words, n),
                  length);
  }
}

// Returns no less than top_characters would. Every copy of an n-gram begins with the same two words, so
// they add up in one bucket.
size_t Repeats::bound_on_top(View<Word> words) {
  constexpr int kBucketBits = 8;
  fill_with_zeros(sketch_, 1 << kBucketBits);
  size_t characters = words[words.size - 1].length + kLongestTop - 1;  // of the longest n-gram from word i on
  for (size_t i = words.size - 1; i--;) {
    characters += words[i].length;
    if (i + kLongestTop < words.size) characters -= words[i + kLongestTop].length;
    sketch_[(words[i].hash * kSpread + words[i + 1].hash) >> (64 - kBucketBits)] += characters;
  }
  return *std::max_element(sketch_.data(), sketch_.data() + sketch_.size());
}

// Returns no less than duplicate_characters would: the characters of all words in a 5-gram that a Bloom
// filter has seen before.
size_t Repeats::bound_on_duplicates(View<Word> words) {
  constexpr size_t n = kLongestTop + 1;
  const int shift = __builtin_clzll(words.size / 2 + 1);
  fill_with_zeros(sketch_, size_t{1} << (64 - shift));
  uint64_t rolling = 0;
  size_t characters = 0, counted = 0;  // the words before `counted` are done with
  for (size_t i = 0; i < words.size; ++i) {
    rolling = (rolling << 13) + words[i].hash;  // five shifts push a word out
    const uint64_t hash = mix(rolling), bits = uint64_t{1} << (hash & 63) | uint64_t{1} << (hash >> 6 & 63);
    uint64_t& cell = sketch_[hash >> shift];
    if ((std::exchange(cell, cell | bits) & bits) != bits || i + 1 < n) continue;
    for (counted = std::max(counted, i + 1 - n); counted <= i; ++counted) characters += words[counted].length;
  }
  return characters;
}

// Leaves in ngrams_ those of n words that occur twice or more, given those of n - 1: an n-gram can repeat
// only if its first n - 1 words do.
void Repeats::lengthen(View<Word> words, size_t n) {
  size_t count = n == 2 ? words.size - 1 : ngrams_.size();
  if (n == 2) ngrams_.truncate(0), ngrams_.room(count);
  if (n > 2 && count && ngrams_[count - 1].start + n > words.size) --count;
  places_.reset(count);
  fill_with_zeros(counts_, count);
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t start = n == 2 ? i : ngrams_[i].start;
    const uint64_t opening = n == 2 ? words[i].hash : ngrams_[i].first;
    ngrams_[i] = {start, places_.first_of(opening * kSpread + words[start + n - 1].hash, i)};
    ++counts_[ngrams_[i].first];
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    const Ngram ngram = ngrams_[kept] = ngrams_[i];
    kept += counts_[ngram.first] > 1;
  }
  ngrams_.advance_to(ngrams_.data() + kept);
}

// Returns the characters of every copy of the commonest n-gram, with a space between its words.
size_t Repeats::top_characters(View<Word> words, size_t n) const {
  size_t most = 0, start = 0;
  for (const Ngram& ngram : ngrams_.view())
    if (counts_[ngram.first] > most) most = counts_[ngram.first], start = ngram.start;
  return most * (characters_of(words, start, n) + n - 1);
}

// Returns the characters of the later copies. The search goes on behind each copy, so no word counts twice.
size_t Repeats::duplicate_characters(View<Word> words, size_t n) {
  fill_with_zeros(seen_, counts_.size());
  size_t characters = 0, next = 0;
  for (const Ngram& ngram : ngrams_.view()) {
    if (ngram.start < next || !std::exchange(seen_[ngram.first], true)) continue;
    characters += characters_of(words, ngram.start, n);
    next = ngram.start + n;
  }
  return characters;
}

}  // namespace tok::quality
