// The objective is the weighted token count of the corpus's distinct words. A candidate piece is either a
// substring that two words share, or a whole word. Nothing else can beat those on the words that were read.
//
// A word that becomes a piece keeps a small weight in the objective, still split by the shared pieces. That
// ghost stands for its relatives that the sample missed, like the discount in Kneser-Ney smoothing, and keeps
// the stems and endings alive that unseen words need.
//
// The search fills the vocabulary, then repeatedly overshoots and prunes back. Each step takes one piece from
// a lazy heap and re-splits only the words that contain it.
#include "learner.h"

#include <cmath>
#include <queue>
#include <tuple>

#include "pages.h"

namespace tok {
namespace {

constexpr int kLongestShared = 32;  // the bits of Place::active
constexpr int kFillBatches = 2, kRounds = 4, kOvershootPercent = 40;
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
    letters_.reserve(counted.text.size() + counted.ends.size());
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
      const size_t i = entry.second, first = letters_.size();
      for (const uint8_t* at = counted[i].begin(); at < counted[i].end();)
        letters_.push_back(letter_of[next_utf8(at)]);
      const size_t length = letters_.size() - first;
      if (length < 2 || length > 0xFFFF || counted.counts[i] < min_count ||
          std::count(letters_.begin() + first, letters_.end(), 0u)) {
        letters_.resize(first);
        continue;
      }
      letters_.push_back(0);
      const int64_t weight = weight_of(counted.counts[i], counted.documents[i]);
      words_.push_back({weight, weight, static_cast<uint32_t>(first), static_cast<uint32_t>(length)});
    }
    index_substrings();
    for (const Word& word : words_) split(word);
    chosen_.resize(nodes_.size() + words_.size());
  }

  std::vector<std::string> run(size_t size) {
    for (int batch = 1; batch <= kFillBatches; ++batch) grow(size * batch / kFillBatches, 1);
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
    int64_t weight, full_weight;  // weight is the ghost's while the word is a piece
    uint32_t first, length;
  };
  // One for each character of each word, and one behind the word, whose cost is 0.
  struct Place {
    uint32_t active = 1;             // bit l - 1: the l characters from here are a piece
    uint32_t word = 0, deepest = 0;  // the longest shared substring from here; 0 for none
    uint16_t cost = 0;               // tokens from here to the word's end
    bool starts_token = false;
  };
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
    sorted_.reserve(letters_.size());
    for (const Word& word : words_) sorted_.push_back(word.first);
    for (uint32_t w = 0; w < words_.size(); ++w)
      for (uint32_t i = 0; i < words_[w].length; ++i) {
        places_[words_[w].first + i].word = w;
        if (i && i + 1 < words_[w].length) sorted_.push_back(words_[w].first + i);
      }
    nodes_.push_back({});
    subdivide(0, words_.size(), 0, 0);
    subdivide(words_.size(), sorted_.size(), 0, 0);
    cells_ = {};
  }

  void subdivide(uint32_t first, uint32_t last, uint32_t depth, uint32_t node) {
    sort_by_letter(first, last, depth);
    for (uint32_t end; first < last; first = end) {
      const uint32_t letter = letters_[sorted_[first] + depth];
      bool shared = false;
      for (end = first + 1; end < last && letters_[sorted_[end] + depth] == letter; ++end)
        shared = shared || places_[sorted_[end]].word != places_[sorted_[first]].word;
      if (!shared || !letter || depth == kLongestShared) {
        for (uint32_t i = first; i < end; ++i) places_[sorted_[i]].deepest = node;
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
    if (cells_.size() < alphabet_.size / 8 + 16) {
      std::sort(cells_.begin(), cells_.end());
      for (uint64_t cell : cells_) sorted_[first++] = cell;
      return;
    }
    std::vector<uint32_t> next(alphabet_.size + 1);
    for (uint64_t cell : cells_) ++next[cell >> 32];
    for (uint32_t& slot : next) first += std::exchange(slot, first);
    for (uint64_t cell : cells_) sorted_[next[cell >> 32]++] = cell;
  }

  void split(const Word& word) {
    Place* places = &places_[word.first];
    for (int i = word.length - 1; i >= 0; --i) {
      places[i].cost = 1 + places[i + longest(places[i].active)].cost;
      places[i].starts_token = false;
    }
    for (uint32_t i = 0; i < word.length; i += longest(places[i].active)) places[i].starts_token = true;
  }

  // The tokens that a piece of `length` saves at a token's start, against the longest shorter piece.
  static int saving(const Place* place, int length) {
    const int shorter = longest(place->active & ((uint32_t{1} << (length - 1)) - 1));
    return place[shorter].cost - place[length].cost;
  }

  // Occurrences lie all over memory, so their places and then their words are fetched well ahead.
  template <class Visit>
  void each_occurrence(const Node& node, Visit visit) {
    constexpr uint32_t kAhead = 12;
    const uint32_t *const places = &sorted_[node.first], count = node.last - node.first;
    for (uint32_t i = 0; i < count + 2 * kAhead; ++i) {
      if (i < count) {
        __builtin_prefetch(&places_[places[i]]);
        __builtin_prefetch(&places_[places[i] + node.length]);
      }
      if (i - kAhead < count) __builtin_prefetch(&words_[places_[places[i - kAhead]].word]);
      if (i >= 2 * kAhead) visit(places_[places[i - 2 * kAhead]]);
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
        value += words_[place.word].weight * saving(&place, node.length);
    });
    return value;
  }

  // value_of every piece, or of every other candidate that is worth `least`, in one pass over the words.
  std::vector<Offer> appraise_all(bool chosen, int64_t least) {
    std::vector<Offer> offers;
    for (uint32_t w = 0; w < words_.size(); ++w) {
      if (w + 4 < words_.size())
        for (const Place* later = &places_[words_[w + 4].first]; later->cost; later += longest(later->active))
          __builtin_prefetch(&nodes_[later->deepest]);
      const Word& word = words_[w];
      const Place* place = &places_[word.first];
      const uint32_t candidate = nodes_.size() + w;
      if (chosen_[candidate] == chosen && nodes_[place->deepest].length != word.length)
        if (const int64_t value = value_of(candidate); chosen || value >= least)
          offers.emplace_back(value, 1, candidate);
      for (uint32_t match; place->cost; place += match) {
        match = longest(place->active);
        for (uint32_t n = place->deepest; nodes_[n].length >= match; n = nodes_[n].parent)
          if ((nodes_[n].length == match) == chosen)
            nodes_[n].value += word.weight * saving(place, nodes_[n].length);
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
      Word& word = words_[candidate - nodes_.size()];
      word.weight = chosen_[candidate] ? kGhostWeight : word.full_weight;
      return;
    }
    const Node& node = nodes_[candidate];
    each_occurrence(node, [&](Place& place) {
      place.active ^= uint32_t{1} << (node.length - 1);
      if (place.active >> (node.length - 1) <= 1) split(words_[place.word]);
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
    const Word& word =
        words_[whole ? candidate - nodes_.size() : places_[sorted_[nodes_[candidate].first]].word];
    const uint32_t first = whole ? word.first : sorted_[nodes_[candidate].first];
    std::string piece = first == word.first ? "" : "##";
    for (uint32_t i = 0; i < (whole ? word.length : nodes_[candidate].length); ++i) {
      uint8_t bytes[4];
      piece.append(bytes, put_utf8(bytes, alphabet_[letters_[first + i] - 1]));
    }
    return piece;
  }

  View<int64_t> alphabet_;
  LargeVector<uint32_t> letters_;  // the words as indices in the alphabet plus one, each ended by 0
  LargeVector<Word> words_;
  LargeVector<Place> places_;
  std::vector<uint32_t> sorted_;
  std::vector<uint64_t> cells_;
  LargeVector<Node> nodes_;
  std::vector<bool> chosen_;
  size_t size_ = 0;
};

}  // namespace

std::vector<std::string> learn(const Words& words, View<int64_t> alphabet, size_t size, int64_t min_count) {
  if (words.text.size() + words.ends.size() >= uint32_t{1} << 31) throw std::length_error("too many words");
  return Learner(words, alphabet, min_count).run(size);
}

}  // namespace tok
