// The objective is the weighted token count of the corpus's distinct words. A candidate piece is either a
// substring that two words share, or a whole word. Nothing else can beat those on the words that were read.
//
// A word that becomes a piece keeps a small weight in the objective, still split by the shared pieces. That
// ghost stands for its relatives that the sample missed, like the discount in Kneser-Ney smoothing, and keeps
// the stems and endings alive that unseen words need.
//
// The search fills the vocabulary, then repeatedly overshoots and prunes back. Each step takes one piece from
// a lazy heap and re-splits only the words that contain it.
#include "learn/wordpiece/learner.h"

#include <numeric>
#include <queue>
#include <stdexcept>

#include "learn/wordpiece/offers.h"
#include "learn/wordpiece/substrings.h"

namespace tok::wordpiece {
namespace {

constexpr int kFirstStep = 1000, kRounds = 2, kOvershootPercent = 40;
constexpr int64_t kGhostWeight = 56;
// What a thread must have to do, for waking it to pay.
constexpr size_t kFewestWords = 4000, kFewestOccurrences = 2000;
// Each thread adds to the work that only one can do, and to the memory for offers.
constexpr size_t kMostThreads = 8;

int longest(uint32_t lengths) { return 32 - __builtin_clz(lengths); }

class Learner {
 public:
  Learner(Substrings index, View<int64_t> alphabet, const WordPiece* old, Crew& crew)
      : alphabet_(alphabet),
        crew_(crew),
        letters_(std::move(index.letters)),
        sorted_(std::move(index.sorted)),
        deepest_(std::move(index.deepest)),
        words_(std::move(index.words)),
        nodes_(std::move(index.nodes)),
        parts_(crew.parts_for(words_.size(), kFewestWords)),
        places_(letters_.size()),
        chosen_(nodes_.size() + words_.size()),
        is_old_(chosen_.size()),
        mail_(parts_ * parts_) {
    crew_.run_ranges(words_.size(), parts_, [&](size_t, size_t first, size_t last) {
      for (size_t w = first; w < last; ++w) split_into_letters(words_[w]);
      if (old) split_into_old_pieces(first, last, *old);
    });
    for (size_t n = 1; old && n < nodes_.size(); ++n)
      is_old_[n] = places_[sorted_[nodes_[n].first]].active >> (nodes_[n].length - 1) & 1;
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
    std::vector<Offer> offers = appraise_pieces();
    std::sort(offers.rbegin(), offers.rend());
    for (const Offer& offer : offers) pieces.push_back(spelling(std::get<2>(offer)));
    return pieces;
  }

 private:
  // One for each character of each word, and one behind the word, whose cost is 0. The one before the word
  // holds its weight instead, where a visit finds it without another miss of the cache.
  struct Place {
    uint32_t active;  // bit l - 1: the l characters from here are a piece
    uint16_t cost;    // tokens from here to the word's end
    uint16_t index : 15, starts_token : 1;
  };
  static_assert(kLongestShared <= 8 * sizeof(Place::active));

  struct Token {
    uint32_t place, deepest;
  };
  struct alignas(128) Mailbox {
    Buffer<Token> tokens;
  };

  static int64_t weight_at(const Place* place) { return load<int64_t>(place - place->index - 1); }
  void set_weight(const Word& word, int64_t weight) { std::memcpy(&places_[word.first - 1], &weight, 8); }

  void split_into_letters(const Word& word) {
    set_weight(word, word.full_weight);
    for (uint16_t i = 0; i < word.length; ++i) {
      Place& place = places_[word.first + i] = {1, static_cast<uint16_t>(word.length - i), 0, true};
      place.index = i;
    }
  }

  void split_into_old_pieces(size_t first, size_t last, const WordPiece& old) {
    Buffer<uint8_t> text;
    for (size_t w = first; w < last; ++w) {
      const Word& word = words_[w];
      Place* const places = &places_[word.first];
      uint8_t *const start = text.room(4 * word.length), *end = start;
      for (uint32_t i = 0; i < word.length; ++i) end = put_utf8(end, alphabet_[letters_[word.first + i] - 1]);
      const uint8_t* from = end;
      for (uint32_t i = word.length; i--;) {
        from = previous_utf8(from);
        old.each_piece(span(from, end), i > 0, [&](uint32_t, const uint8_t* to) {
          const uint32_t length = count_characters(span(from, to));
          if (length <= kLongestShared) places[i].active |= uint32_t{1} << (length - 1);
          if (length == word.length) is_old_[nodes_.size() + w] = true;
        });
        places[i].cost = 1 + places[i + longest(places[i].active)].cost;
        places[i].starts_token = false;
      }
      for (Place* p = places; p->cost; p += longest(p->active)) p->starts_token = true;
    }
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

  // Occurrences lie all over memory, so they are fetched well ahead. They are sorted_[first] to sorted_[last
  // - 1].
  template <class Visit>
  void each_occurrence(uint32_t first, uint32_t last, Visit visit) {
    constexpr uint32_t kAhead = 32;
    const uint32_t *const places = &sorted_[first], count = last - first;
    const auto fetch = [&](uint32_t i) __attribute__((always_inline)) {
      __builtin_prefetch(&places_[places[i]] - 4);
      __builtin_prefetch(&places_[places[i]] + 4);
    };
    for (uint32_t i = 0; i < std::min(count, kAhead); ++i) fetch(i);
    for (uint32_t i = 0; i < count; ++i) {
      if (i + kAhead < count) fetch(i + kAhead);
      visit(places_[places[i]]);
    }
  }

  int64_t value_of(const Word& word) const {
    return (word.full_weight - kGhostWeight) * (places_[word.first].cost - 1);
  }

  // What a candidate would gain, or what a piece's removal would cost.
  int64_t value_of(uint32_t candidate) {
    if (candidate >= nodes_.size()) return value_of(words_[candidate - nodes_.size()]);
    const Node& node = nodes_[candidate];
    const size_t count = node.last - node.first, parts = crew_.parts_for(count, kFewestOccurrences);
    int64_t values[kMostThreads];
    crew_.run_ranges(count, parts, [&](size_t part, size_t first, size_t last) {
      const uint32_t length = node.length;
      int64_t value = 0;
      each_occurrence(node.first + first, node.first + last, [&](const Place& place) {
        if (place.starts_token && place.active >> (length - 1) <= 1)
          value += weight_at(&place) * saving(&place, length);
      });
      values[part] = value;
    });
    return std::accumulate(values, values + parts, int64_t{0});
  }

  // The offers of all pieces, or of all other candidates, that `best` wants. It takes one pass over the
  // words.
  std::vector<Offer> appraise_all(bool chosen, BestOffers best) {
    for (size_t start = 0; start < words_.size(); start += parts_ * kFewestWords) {
      const size_t count = std::min(parts_ * kFewestWords, words_.size() - start);
      crew_.run_ranges(count, parts_, [&](size_t part, size_t first, size_t last) {
        post_tokens(start + first, start + last, chosen, &mail_[part * parts_]);
      });
      crew_.run(parts_, [&](size_t owner) {
        for (size_t part = 0; part < parts_; ++part)
          credit_nodes(mail_[part * parts_ + owner].tokens.view(), chosen);
      });
    }
    std::vector<BestOffers> by_part(parts_, best);
    crew_.run_ranges(words_.size(), parts_, [&](size_t part, size_t first, size_t last) {
      offer_words(first, last, chosen, by_part[part]);
    });
    crew_.run_ranges(nodes_.size() - 1, parts_, [&](size_t part, size_t first, size_t last) {
      offer_nodes(1 + first, 1 + last, chosen, by_part[part]);
    });
    for (size_t part = 1; part < parts_; ++part)
      for (const Offer& offer : by_part[part].take()) by_part[0].add(offer);
    return by_part[0].take();
  }

  // Sends each token that a node could credit to the owner of those nodes. They all begin with the token's
  // first two letters, so no two owners write to one node.
  void post_tokens(size_t first, size_t last, bool chosen, Mailbox* by_owner) const {
    for (size_t owner = 0; owner < parts_; ++owner) by_owner[owner].tokens.truncate(0);
    for (size_t w = first; w < last; ++w) {
      for (uint32_t at = words_[w].first, match; places_[at].cost; at += match) {
        match = longest(places_[at].active);
        const uint32_t lot = (letters_[at] * 0x9E3779B9 + letters_[at + 1]) * 0x85EBCA6B;
        Buffer<Token>& tokens = by_owner[uint64_t{lot} * parts_ >> 32].tokens;
        Token* const token = tokens.room(1);
        *token = {at, deepest_[at]};
        tokens.advance_to(token + (chosen ? match > 1 : token->deepest != 0));
      }
    }
  }

  // Adds what each token's own piece saves to that node, or else what each longer one would save to those.
  void credit_nodes(View<Token> tokens, bool chosen) {
    for (size_t i = 0; i < tokens.size; ++i) {
      if (i + 16 < tokens.size) {
        __builtin_prefetch(&places_[tokens[i + 16].place]);
        __builtin_prefetch(&nodes_[tokens[i + 16].deepest]);
        __builtin_prefetch(&nodes_[nodes_[tokens[i + 8].deepest].parent]);
      }
      const Place* const place = &places_[tokens[i].place];
      const uint32_t match = longest(place->active);
      const int64_t weight = weight_at(place);
      Node* node = &nodes_[tokens[i].deepest];
      for (; node->length > match; node = &nodes_[node->parent])
        if (!chosen) node->value += weight * (place[match].cost - place[node->length].cost);
      // An old piece has no node if only one word has it.
      if (chosen && node->length == match) node->value += weight * saving(place, match);
    }
  }

  // A word that is a shared substring too is left to that node.
  void offer_words(size_t first, size_t last, bool chosen, BestOffers& best) const {
    for (size_t w = first; w < last; ++w) {
      const Word& word = words_[w];
      const uint32_t candidate = nodes_.size() + w;
      if (chosen_[candidate] != chosen || is_old_[candidate]) continue;
      const int64_t value = value_of(word);
      if (best.may_want(value) && nodes_[deepest_[word.first]].length != word.length)
        best.add({value, 1, candidate});
    }
  }

  void offer_nodes(uint32_t first, uint32_t last, bool chosen, BestOffers& best) {
    for (uint32_t n = first; n < last; ++n) {
      const int64_t value = std::exchange(nodes_[n].value, 0);
      if (chosen_[n] == chosen && !is_old_[n]) best.add({value, nodes_[n].last - nodes_[n].first, n});
    }
  }

  std::vector<Offer> appraise_pieces() { return appraise_all(true, BestOffers(INT64_MIN, SIZE_MAX)); }

  void toggle(uint32_t candidate) {
    size_ += (chosen_[candidate] = !chosen_[candidate]) ? 1 : -1;
    if (candidate >= nodes_.size()) {
      const Word& word = words_[candidate - nodes_.size()];
      return set_weight(word, chosen_[candidate] ? kGhostWeight : word.full_weight);
    }
    const Node& node = nodes_[candidate];
    each_occurrence(node.first, node.last, [&](Place& place) {
      const int before = longest(place.active);
      place.active ^= uint32_t{1} << (node.length - 1);
      if (longest(place.active) != before) split_again(&place, before);
    });
  }

  // Adds the best candidates that are worth `least`, up to `size`, and says whether there were any.
  bool grow(size_t size, int64_t least) {
    const size_t before = size_;
    if (size_ >= size) return false;
    const size_t enough = 16 * (size - size_) + 4096;
    std::priority_queue<Offer> heap({}, appraise_all(false, BestOffers(least, enough)));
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
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> heap({}, appraise_pieces());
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
  Crew& crew_;
  const LargeVector<uint32_t> letters_, sorted_, deepest_;  // as Substrings has them, like the next two
  const LargeVector<Word> words_;
  LargeVector<Node> nodes_;
  const size_t parts_;  // of a pass over all words
  LargeVector<Place> places_;
  std::vector<bool> chosen_;
  std::vector<uint8_t> is_old_;  // by candidate: it is a piece of the old vocabulary, and so no choice
  size_t size_ = 0;
  std::vector<Mailbox> mail_;  // scratch for appraise_all: by the part that sends, and then by the owner
};

}  // namespace

std::vector<std::string> learn(const Words& words, View<int64_t> alphabet, size_t size, int64_t min_count,
                               size_t threads, const WordPiece* old) {
  if (words.text.size() + 2 * words.ends.size() >= uint32_t{1} << 31)
    throw std::length_error("too many words");
  Crew crew(std::min(threads, kMostThreads));
  return Learner(index_substrings(words, alphabet, min_count, crew), alphabet, old, crew).run(size);
}

}  // namespace tok::wordpiece
