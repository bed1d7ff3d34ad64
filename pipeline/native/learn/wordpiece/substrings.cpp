#include "learn/wordpiece/substrings.h"

#include <cmath>

namespace tok::wordpiece {
namespace {

constexpr int64_t kUnitWeight = 64;
constexpr size_t kLongestWord = 0x7FFF;
constexpr size_t kFewestWords = 4000;  // for a thread

// count^(21/32) × documents^(11/32), which discounts words that come in bursts. IEEE 754 fixes the result of
// sqrt, division and multiplication, but not of pow.
int64_t weight_of(int64_t count, int64_t documents) {
  const double half = std::sqrt(static_cast<double>(count) / documents);
  const double eighth = std::sqrt(std::sqrt(half));
  return static_cast<int64_t>(kUnitWeight * documents * half * eighth * std::sqrt(std::sqrt(eighth)));
}

// In alphabetical order, the words that share a beginning lie together, and so do the nodes that they visit.
std::vector<uint32_t> alphabetical_order(const Words& counted) {
  const size_t count = counted.ends.size();
  std::vector<uint64_t> heads(count);
  for (size_t i = 0; i < count; ++i)
    std::memcpy(&heads[i], counted[i].data, std::min<size_t>(8, counted[i].size));
  std::vector<uint32_t> order(count), next_order(count);
  std::vector<uint64_t> next_heads(count);
  for (uint32_t i = 0; i < count; ++i) order[i] = i;
  for (int shift = 56; shift >= 0; shift -= 8) {  // a radix sort, from the eighth byte to the first
    uint32_t next[256] = {}, start = 0;
    for (uint64_t head : heads) ++next[head >> shift & 255];
    for (uint32_t& slot : next) start += std::exchange(slot, start);
    for (size_t i = 0; i < count; ++i) {
      const uint32_t to = next[heads[i] >> shift & 255]++;
      next_heads[to] = heads[i];
      next_order[to] = order[i];
    }
    heads.swap(next_heads);
    order.swap(next_order);
  }
  return order;
}

void spell_words(const Words& counted, View<int64_t> alphabet, int64_t min_count, Substrings& index) {
  std::vector<uint32_t> letter_of(0x110000);
  for (size_t i = 0; i < alphabet.size; ++i) letter_of.at(alphabet[i]) = i + 1;
  LargeVector<uint32_t>& letters = index.letters;
  const std::vector<uint32_t> order = alphabetical_order(counted);
  letters.reserve(counted.text.size() + 2 * order.size() + 1);
  index.words.reserve(order.size() + 1);
  for (size_t rank = 0; rank < order.size(); ++rank) {
    if (rank + 16 < order.size()) {
      for (const auto* column : {&counted.ends, &counted.counts, &counted.documents})
        __builtin_prefetch(&(*column)[order[rank + 16]]);
      __builtin_prefetch(counted[order[rank + 8]].data);
    }
    letters.push_back(0);
    const size_t i = order[rank], first = letters.size();
    const Bytes word = counted[i];
    bool is_known = true;
    for (const uint8_t* at = word.begin(); at < word.end();) {
      letters.push_back(letter_of[next_utf8(at)]);
      is_known &= letters.back() != 0;
    }
    const size_t length = letters.size() - first;
    if (length < 2 || length > kLongestWord || counted.counts[i] < min_count || !is_known) {
      letters.resize(first - 1);
      continue;
    }
    letters.push_back(0);
    const int64_t weight = weight_of(counted.counts[i], counted.documents[i]);
    index.words.push_back({weight, static_cast<uint32_t>(first), static_cast<uint32_t>(length)});
  }
}

// Fills `sorted` in the order of the first letters, and returns the bounds of the groups that have the same
// one. No place has the letter 0, so the first bound is 0.
std::vector<uint32_t> sort_by_first_letter(size_t alphabet, Substrings& index) {
  std::vector<uint32_t> next(2 * (alphabet + 1));
  const auto each_place = [&](auto visit) {
    for (const Word& word : index.words) {
      visit(next[index.letters[word.first]], word.first);
      for (uint32_t at = word.first + 1; at + 1 < word.first + word.length; ++at)
        visit(next[alphabet + 1 + index.letters[at]], at);
    }
  };
  each_place([](uint32_t& count, uint32_t) { ++count; });
  uint32_t total = 0;
  for (uint32_t& slot : next) total += std::exchange(slot, total);
  index.sorted.resize(total);
  each_place([&](uint32_t& slot, uint32_t at) { index.sorted[slot++] = at; });
  return next;
}

// Sorts groups of places further, and makes their nodes, which it numbers from 1. Each task has its own.
class alignas(128) Branch {
 public:
  // `marks` is scratch beside `sorted`: for each place first its next letter, and in the end its deepest
  // node.
  Branch(Substrings& index, uint32_t* marks) : index_(index), marks_(marks) {}

  // The places from `first` to before `last` share `length` letters. `parent` is the node of one letter less.
  void add_group(uint32_t first, uint32_t last, uint32_t length, uint32_t parent) {
    if (last - first < 2 || length > kLongestShared || is_in_one_word(first, last))
      return std::fill(marks_ + first, marks_ + last, parent);
    uint32_t node = 0;
    if (length > 1) {
      nodes_.push_back({first, last, parent, length});
      node = nodes_.size();
    }
    sort_by_letter(first, last, length);
    for (uint32_t end; first < last; first = end) {
      const uint32_t letter = marks_[first];
      for (end = first + 1; end < last && marks_[end] == letter;) ++end;
      if (letter)
        add_group(first, end, length + 1, node);
      else
        std::fill(marks_ + first, marks_ + end, node);
    }
  }

  size_t size() const { return nodes_.size(); }
  void drop_scratch() { keyed_ = std::vector<uint64_t>(), next_ = std::vector<uint32_t>(); }

  // Moves its nodes behind the index's node `offset`, and notes each place's deepest. Its places are given.
  void attach(uint32_t offset, uint32_t first, uint32_t last) {
    const auto renumbered = [&](uint32_t node) { return node ? offset + node : 0; };
    Node* to = &index_.nodes[offset] + 1;
    for (Node node : std::exchange(nodes_, {})) {
      node.parent = renumbered(node.parent);
      *to++ = node;
    }
    for (uint32_t i = first; i < last; ++i) {
      __builtin_prefetch(&index_.deepest[index_.sorted[std::min(i + kAhead, last - 1)]], 1);
      index_.deepest[index_.sorted[i]] = renumbered(marks_[i]);
    }
  }

 private:
  static constexpr uint32_t kAhead = 32;

  // A group is in the order of its places, so it lies in one word if its two ends do.
  bool is_in_one_word(uint32_t first, uint32_t last) const {
    const uint32_t earliest = index_.sorted[first], latest = index_.sorted[last - 1];
    if (latest - earliest >= kLongestWord) return false;
    const uint32_t* const letters = index_.letters.data();
    return std::find(letters + earliest, letters + latest, 0u) == letters + latest;
  }

  void sort_by_letter(uint32_t first, uint32_t last, uint32_t depth) {
    uint32_t* const sorted = index_.sorted.data();
    const uint32_t* const letters = index_.letters.data() + depth;
    if (keyed_.size() < last - first) keyed_.resize(last - first);
    uint64_t *const keyed = keyed_.data(), *const end = keyed + (last - first);
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (uint32_t i = first; i < last; ++i) {
      __builtin_prefetch(&letters[sorted[std::min(i + kAhead, last - 1)]]);
      const uint32_t letter = letters[sorted[i]];
      keyed[i - first] = uint64_t{letter} << 32 | sorted[i];
      lowest = std::min(lowest, letter), highest = std::max(highest, letter);
    }
    const auto put = [&](uint32_t i, uint64_t both) { sorted[i] = both, marks_[i] = both >> 32; };
    if (lowest == highest) return std::fill(marks_ + first, marks_ + last, lowest);
    if (last - first < (highest - lowest) / 8 + 8) {
      std::sort(keyed, end);
      for (const uint64_t* both = keyed; both < end; ++both) put(first++, *both);
      return;
    }
    next_.assign(highest - lowest + 1, 0);
    for (const uint64_t* both = keyed; both < end; ++both) ++next_[(*both >> 32) - lowest];
    for (uint32_t& slot : next_) first += std::exchange(slot, first);
    for (const uint64_t* both = keyed; both < end; ++both) put(next_[(*both >> 32) - lowest]++, *both);
  }

  Substrings& index_;
  uint32_t* const marks_;
  LargeVector<Node> nodes_;
  std::vector<uint64_t> keyed_;  // scratch for sorting, like next_: a letter and a place
  std::vector<uint32_t> next_;
};

}  // namespace

Substrings index_substrings(const Words& counted, View<int64_t> alphabet, int64_t min_count, Crew& crew) {
  Substrings index;
  spell_words(counted, alphabet, min_count, index);
  const std::vector<uint32_t> bounds = sort_by_first_letter(alphabet.size, index);

  // Groups differ in size, so there are several tasks for each thread. A task takes whole groups.
  const size_t tasks = std::clamp<size_t>(index.words.size() / kFewestWords, 1, 8 * crew.threads());
  const auto group_from = [&](size_t place) { return std::lower_bound(bounds.begin(), bounds.end(), place); };
  LargeVector<uint32_t> marks(index.sorted.size());
  std::vector<Branch> branches(tasks, Branch(index, marks.data()));
  crew.run_ranges(index.sorted.size(), tasks, [&](size_t task, size_t first, size_t last) {
    for (auto start = group_from(first); start < group_from(last); ++start)
      branches[task].add_group(start[0], start[1], 1, 0);
    branches[task].drop_scratch();
  });

  std::vector<uint32_t> offsets = {0};
  for (const Branch& branch : branches) offsets.push_back(offsets.back() + branch.size());
  index.nodes.resize(offsets.back() + 1);
  index.deepest.resize(index.letters.size());
  crew.run_ranges(index.sorted.size(), tasks, [&](size_t task, size_t first, size_t last) {
    branches[task].attach(offsets[task], *group_from(first), *group_from(last));
  });
  return index;
}

}  // namespace tok::wordpiece
