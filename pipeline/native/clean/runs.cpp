#include "clean/runs.h"

#include <stdexcept>

#include "clean/words.h"

namespace tok {
namespace {

void check(RunLengths lengths) {
  if (!lengths.shortest || lengths.shortest > lengths.longest) throw std::invalid_argument("no such lengths");
}

size_t mask_of(size_t cells) {
  if (!cells || cells & (cells - 1)) throw std::invalid_argument("the filter's size is no power of two");
  return cells - 1;
}

uint64_t filter_bits(uint64_t opening) {
  const uint64_t one = 1;
  return one << (opening >> 58) | one << (opening >> 52 & 63) | one << (opening >> 46 & 63);
}

// Adds the runs that begin at that word and are among the hashes.
void find_at(const FoldedWords& words, size_t first, RunLengths lengths, View<uint64_t> sorted_hashes,
             Buffer<int64_t>& out) {
  const size_t longest = std::min(lengths.longest, words.size() - first);
  uint64_t power = FoldedWords::power_of(lengths.shortest);
  for (size_t length = lengths.shortest; length <= longest; ++length, power *= FoldedWords::kBase) {
    const uint64_t run = words.run(first, length, power);
    const uint64_t* found = std::lower_bound(sorted_hashes.begin(), sorted_hashes.end(), run);
    if (found != sorted_hashes.end() && *found == run) out.push(found - sorted_hashes.begin());
  }
}

}  // namespace

Runs runs_of(const Texts& items, RunLengths lengths) {
  check(lengths);
  const uint64_t opening_power = FoldedWords::power_of(lengths.shortest);
  Runs runs;
  Buffer<size_t> lettered;
  FoldedWords words;
  for (size_t item = 0; item < items.size(); ++item) {
    words.read(items[item]);
    if (words.size() < lengths.shortest) continue;
    const size_t length = std::min(words.size(), lengths.longest);
    const uint64_t power = FoldedWords::power_of(length);
    count_lettered(items[item], lettered);
    for (size_t first = 0; first + length <= words.size(); ++first) {
      if (lettered[first + length] == lettered[first]) {
        ++runs.without_letters;
        continue;
      }
      runs.hashes.push(words.run(first, length, power));
      runs.openings.push(words.run(first, lengths.shortest, opening_power));
      runs.items.push(item);
    }
  }
  return runs;
}

void add_openings(View<uint64_t> openings, uint64_t* filter, size_t cells) {
  const size_t mask = mask_of(cells);
  for (const uint64_t opening : openings) filter[opening & mask] |= filter_bits(opening);
}

FoundRuns find_runs(const Texts& texts, RunLengths lengths, View<uint64_t> filter,
                    View<uint64_t> sorted_hashes) {
  check(lengths);
  const size_t mask = mask_of(filter.size);
  const uint64_t power = FoldedWords::power_of(lengths.shortest);
  FoldedWords words;
  FoundRuns found;
  for (size_t document = 0; document < texts.size(); ++document) {
    words.read(texts[document]);
    const size_t before = found.runs.size();
    for (size_t first = 0; first + lengths.shortest <= words.size(); ++first) {
      const uint64_t opening = words.run(first, lengths.shortest, power), bits = filter_bits(opening);
      if ((filter[opening & mask] & bits) == bits) find_at(words, first, lengths, sorted_hashes, found.runs);
    }
    if (found.runs.size() == before) continue;
    int64_t *const own = found.runs.data() + before, *const end = found.runs.data() + found.runs.size();
    std::sort(own, end);
    found.runs.advance_to(std::unique(own, end));
    while (found.documents.size() < found.runs.size()) found.documents.push(document);
  }
  return found;
}

}  // namespace tok
