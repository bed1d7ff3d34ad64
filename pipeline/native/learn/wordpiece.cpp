// The objective is the weighted token count of the corpus's distinct words. A candidate piece is either a
// substring that two words share, or a whole word. Nothing else can beat those on the words that were read.
//
// A word that becomes a piece keeps a small weight in the objective, still split by the shared pieces. That
// ghost stands for its relatives that the sample missed, like the discount in Kneser-Ney smoothing, and keeps
// the stems and endings alive that unseen words need.
//
// The search fills the vocabulary, then repeatedly overshoots and prunes back. Each step takes one piece from
// a lazy heap and re-splits only the words that contain it.
#include "learn/wordpiece.h"

#include <cmath>
#include <queue>
#include <stdexcept>
#include <tuple>

#include "base/pages.h"

namespace tok {
namespace {

constexpr int kLongestShared = 32;  // the bits of Place::active
constexpr int kFirstStep = 1000, kRounds = 2, kOvershootPercent = 40;
constexpr int64_t kUnitWeight = 64, kGhostWeight = 56;

// count^(21/32) × documents^(11/32), which discounts words that come in bursts. IEEE 754 fixes the result of
// sqrt, division and multiplication, but not of pow.
int64_t weight_of(int64_t count, int64_t documents) {
  const double half = std::sqrt(static_cast<double>(count) / documents);
  const double eighth = std::sqrt(std::sqrt(half));
  return static_cast<int64_t>(kUnitWeight * documents * half * eighth * std::sqrt(std::sqrt(eighth)));
}

int longest(uint32_t lengths) { return 32 - __builtin_clz(lengths); }

class Learner {
 public:
  Learner(const Words& counted, View<int64_t> alphabet, int64_t min_count) : alphabet_(alphabet) {
    std::vector<uint32_t> letter_of(0x110000);
    for (size_t i = 0; i < alphabet.size; ++i) letter_of.at(alphabet[i]) = i + 1;
    letters_.reserve(counted.text.size() + 2 * counted.ends.size());
    // In alphabetical order, the words that share a beginning lie together, and so do the nodes that they
    // visit.
    std::vector<std::pair<uint64_t, uint32_t>> order;
    for (size_t i = 0; i < counted.ends.size(); ++i) {
      uint64_t head = 0;
      std::memcpy(&head, counted[i].data, std::min<size_t>(8, counted[i].size));
      order.emplace_back(__builtin_bswap64(head), i);
    }
    std::sort(order.begin(), order.end());
    for (const auto& entry : order) {
      if (order.data() + order.size() - &entry > 8)
        for (const auto* column : {&counted.ends, &counted.counts, &counted.documents})
          __builtin_prefetch(&(*column)[(&entry)[8].second]);
      letters_.push_back(0);
      const size_t i = entry.second, first = letters_.size();
      for (const uint8_t* at = counted[i].begin(); at < counted[i].end();)
        letters_.push_back(letter_of[next_utf8(at)]);
      const size_t length = letters_.size() - first;
      if (length < 2 || length > 0x7FFF || counted.counts[i] < min_count ||
          std::count(letters_.begin() + first, letters_.end(), 0u)) {
        letters_.resize(first - 1);
        continue;
      }
      letters_.push_back(0);
      const int64_t weight = weight_of(counted.counts[i], counted.documents[i]);
      words_.push_back({weight, static_cast<uint32_t>(first), static_cast<uint32_t>(length)});
    }
    index_substrings();
    chosen_.resize(nodes_.size() + words_.size());
  }

  std::vector<std::string> run(size_t size) {
    // The first pieces change every value, and appraising all anew is then cheaper than mending the heap.
    for (size_t step = kFirstStep; step < size; step *= 4) grow(step, 1);
    grow(size, 1);
    for (int round = kRounds; round > 0; --round) {
      grow(size + size * kOvershootPercent * round / kRounds / 100, 1);
      shrink(size);
    }
    // A small corpus runs out of pieces that gain anything; the commonest harmless ones come next.
    while (grow(size, 1) || grow(size, 0)) continue;

    std::vector<std::string> pieces;
    std::vector<Offer> offers = appraise_all(true, 0);
    std::sort(offers.rbegin(), offers.rend());
    for (const Offer& offer : offers) pieces.push_back(spelling(std::get<2>(offer)));
    return pieces;
  }

 private:
  struct Word {
    int64_t full_weight;
    uint32_t first, length;
  };
  // One for each character of each word, and one behind the word, whose cost is 0. The one before the word
  // holds its weight instead, where a visit finds it without another miss of the cache.
  struct Place {
    uint32_t active;  // bit l - 1: the l characters from here are a piece
    uint16_t cost;    // tokens from here to the word's end
    uint16_t index : 15, starts_token : 1;
  };
  uint32_t deepest(const Place* place) const { return deepest_[place - places_.data()]; }
  static int64_t weight_at(const Place* place) { return load<int64_t>(place - place->index - 1); }
  void set_weight(const Word& word, int64_t weight) { std::memcpy(&places_[word.first - 1], &weight, 8); }

  // A shared substring. Its occurrences are sorted_[first] to sorted_[last - 1].
  struct Node {
    uint32_t first, last, parent, length;
    int64_t value = 0;  // scratch for appraise_all
  };
  // (value, occurrences, candidate). Candidates are the nodes, then the words.
  using Offer = std::tuple<int64_t, uint32_t, uint32_t>;

  // Sorts all places by their text, a character at a time; each group that is still shared is a node.
  void index_substrings() {
    places_.resize(letters_.size());
    deepest_.resize(letters_.size());
    sorted_.reserve(letters_.size());
    for (const Word& word : words_) sorted_.push_back(word.first);
    for (const Word& word : words_) {
      set_weight(word, word.full_weight);
      for (uint16_t i = 0; i < word.length; ++i) {
        Place& place = places_[word.first + i] = {1, static_cast<uint16_t>(word.length - i), 0, true};
        place.index = i;
        if (i && i + 1u < word.length) sorted_.push_back(word.first + i);
      }
    }
    next_letters_.resize(sorted_.size());
    nodes_.push_back({});
    subdivide(0, words_.size(), 0, 0);
    subdivide(words_.size(), sorted_.size(), 0, 0);
    cells_ = std::vector<uint64_t>();
    next_letters_ = std::vector<uint32_t>();
  }

  void subdivide(uint32_t first, uint32_t last, uint32_t depth, uint32_t node) {
    sort_by_letter(first, last, depth);
    for (uint32_t end; first < last; first = end) {
      const uint32_t letter = next_letters_[first];
      end = first + 1;
      while (end < last && next_letters_[end] == letter) ++end;
      // The group is in the order of its places, so it lies in one word if its two ends do.
      const uint32_t latest = sorted_[end - 1];
      const bool shared = end - first > 1 && latest - places_[latest].index > sorted_[first];
      if (!shared || !letter || depth == kLongestShared) {
        for (uint32_t i = first; i < end; ++i) deepest_[sorted_[i]] = node;
        continue;
      }
      if (depth) nodes_.push_back({first, end, node, depth + 1});
      subdivide(first, end, depth + 1, depth ? nodes_.size() - 1 : 0);
    }
  }

  void sort_by_letter(uint32_t first, uint32_t last, uint32_t depth) {
    cells_.resize(last - first);
    for (uint32_t i = first; i < last; ++i)
      cells_[i - first] = uint64_t{letters_[sorted_[i] + depth]} << 32 | sorted_[i];
    auto put = [&](uint32_t i, uint64_t cell) { sorted_[i] = cell, next_letters_[i] = cell >> 32; };
    if (cells_.size() < alphabet_.size / 8 + 16) {
      std::sort(cells_.begin(), cells_.end());
      for (uint64_t cell : cells_) put(first++, cell);
      return;
    }
    std::vector<uint32_t> next(alphabet_.size + 1);
    for (uint64_t cell : cells_) ++next[cell >> 32];
    for (uint32_t& slot : next) first += std::exchange(slot, first);
    for (uint64_t cell : cells_) put(next[cell >> 32]++, cell);
  }

  // The longest piece at `place` is no longer the one of length `before`.
  static void split_again(Place* place, int before) {
    if (place->starts_token) {
      for (Place* p = place + before; p->cost; p += longest(p->active)) p->starts_token = false;
      for (Place* p = place; p->cost; p += longest(p->active)) p->starts_token = true;
    }
    if (place[before].cost == place[longest(place->active)].cost) return;
    for (Place *p = place, *const first = place - place->index; p >= first; --p)
      p->cost = 1 + p[longest(p->active)].cost;
  }

  // The tokens that a piece of `length` saves at a token's start, against the longest shorter piece.
  static int saving(const Place* place, int length) {
    const int shorter = longest(place->active & ((uint32_t{1} << (length - 1)) - 1));
    return place[shorter].cost - place[length].cost;
  }

  // Occurrences lie all over memory, so they are fetched well ahead.
  template <class Visit>
  void each_occurrence(const Node& node, Visit visit) {
    constexpr uint32_t kAhead = 16;
    const uint32_t *const places = &sorted_[node.first], count = node.last - node.first;
    for (uint32_t i = 0; i < count + kAhead; ++i) {
      if (i < count) {
        __builtin_prefetch(&places_[places[i]] - 4);
        __builtin_prefetch(&places_[places[i]] + 4);
      }
      if (i >= kAhead) visit(places_[places[i - kAhead]]);
    }
  }

  // What a candidate would gain, or what a piece's removal would cost.
  int64_t value_of(uint32_t candidate) {
    if (candidate >= nodes_.size()) {
      const Word& word = words_[candidate - nodes_.size()];
      return (word.full_weight - kGhostWeight) * (places_[word.first].cost - 1);
    }
    const Node& node = nodes_[candidate];
    int64_t value = 0;
    each_occurrence(node, [&](const Place& place) {
      if (place.starts_token && place.active >> (node.length - 1) <= 1)
        value += weight_at(&place) * saving(&place, node.length);
    });
    return value;
  }

  // value_of every piece, or of every other candidate that is worth `least`, in one pass over the words.
  std::vector<Offer> appraise_all(bool chosen, int64_t least) {
    std::vector<Offer> offers;
    for (uint32_t w = 0; w < words_.size(); ++w) {
      if (w + 4 < words_.size())
        for (const Place* later = &places_[words_[w + 4].first]; later->cost; later += longest(later->active))
          __builtin_prefetch(&nodes_[deepest(later)]);
      const Word& word = words_[w];
      const Place* place = &places_[word.first];
      const uint32_t candidate = nodes_.size() + w;
      if (chosen_[candidate] == chosen && nodes_[deepest(place)].length != word.length)
        if (const int64_t value = value_of(candidate); chosen || value >= least)
          offers.emplace_back(value, 1, candidate);
      const int64_t weight = weight_at(place);
      for (uint32_t match; place->cost; place += match) {
        match = longest(place->active);
        for (uint32_t n = deepest(place); nodes_[n].length >= match; n = nodes_[n].parent)
          if ((nodes_[n].length == match) == chosen)
            nodes_[n].value += weight * saving(place, nodes_[n].length);
      }
    }
    for (uint32_t n = 1; n < nodes_.size(); ++n)
      if (const int64_t value = std::exchange(nodes_[n].value, 0);
          chosen_[n] == chosen && (chosen || value >= least))
        offers.emplace_back(value, nodes_[n].last - nodes_[n].first, n);
    return offers;
  }

  void toggle(uint32_t candidate) {
    size_ += (chosen_[candidate] = !chosen_[candidate]) ? 1 : -1;
    if (candidate >= nodes_.size()) {
      const Word& word = words_[candidate - nodes_.size()];
      return set_weight(word, chosen_[candidate] ? kGhostWeight : word.full_weight);
    }
    const Node& node = nodes_[candidate];
    each_occurrence(node, [&](Place& place) {
      const int before = longest(place.active);
      place.active ^= uint32_t{1} << (node.length - 1);
      if (longest(place.active) != before) split_again(&place, before);
    });
  }

  // Adds the best candidates that are worth `least`, up to `size`, and says whether there were any.
  bool grow(size_t size, int64_t least) {
    const size_t before = size_;
    if (size_ >= size) return false;
    std::vector<Offer> offers = appraise_all(false, least);
    if (const size_t enough = 16 * (size - size_) + 4096; offers.size() > enough) {
      std::nth_element(offers.begin(), offers.begin() + enough, offers.end(), std::greater<>());
      offers.resize(enough);
    }
    std::priority_queue<Offer> heap({}, std::move(offers));
    while (size_ < size && !heap.empty()) {
      Offer offer = heap.top();
      heap.pop();
      if ((std::get<0>(offer) = value_of(std::get<2>(offer))) < least) continue;
      if (heap.empty() || offer > heap.top())
        toggle(std::get<2>(offer));
      else
        heap.push(offer);
    }
    return size_ > before;
  }

  void shrink(size_t size) {
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> heap({}, appraise_all(true, 0));
    while (size_ > size) {
      Offer offer = heap.top();
      heap.pop();
      std::get<0>(offer) = value_of(std::get<2>(offer));
      if (heap.empty() || offer < heap.top())
        toggle(std::get<2>(offer));
      else
        heap.push(offer);
    }
  }

  std::string spelling(uint32_t candidate) const {
    const bool whole = candidate >= nodes_.size();
    const uint32_t first = whole ? words_[candidate - nodes_.size()].first : sorted_[nodes_[candidate].first];
    std::string piece = places_[first].index ? "##" : "";
    for (uint32_t i = 0; i < (whole ? words_[candidate - nodes_.size()].length : nodes_[candidate].length);
         ++i) {
      uint8_t bytes[4];
      piece.append(bytes, put_utf8(bytes, alphabet_[letters_[first + i] - 1]));
    }
    return piece;
  }

  View<int64_t> alphabet_;
  LargeVector<uint32_t> letters_;  // the words as indices in the alphabet plus one, each between two 0s
  LargeVector<Word> words_;
  LargeVector<Place> places_;
  LargeVector<uint32_t> deepest_;  // by place: the longest shared substring from there; 0 for none
  std::vector<uint32_t> sorted_;
  std::vector<uint32_t> next_letters_;  // scratch for index_substrings, like cells_
  std::vector<uint64_t> cells_;
  LargeVector<Node> nodes_;
  std::vector<bool> chosen_;
  size_t size_ = 0;
};

}  // namespace

std::vector<std::string> learn_wordpiece(const Words& words, View<int64_t> alphabet, size_t size,
                                         int64_t min_count) {
  if (words.text.size() + 2 * words.ends.size() >= uint32_t{1} << 31)
    throw std::length_error("too many words");
  return Learner(words, alphabet, min_count).run(size);
}

}  // namespace tok
