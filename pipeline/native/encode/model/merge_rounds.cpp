// Merges::apply: many words side by side, one in each lane of a vector.
//
// Words of like length form a group, which has a row for each place. In a round every word makes its best
// merge. One pass over the rows closes the gaps and finds the next best, for all lanes at once. Only the
// lookups go lane by lane, and all groups prefetch theirs before any is read.
#include "base/avx512.h"
#include "encode/model/merges.h"

namespace tok {
namespace {

template <size_t kLanes>
struct Vectors {
  typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));
};

// Room for `count` of a type that is aligned to 64 bytes at most.
template <class T>
T* aligned_room(Buffer<uint8_t>& buffer, size_t count) {
  const auto address = reinterpret_cast<uintptr_t>(buffer.room(count * sizeof(T) + 64));
  return reinterpret_cast<T*>((address + 63) / 64 * 64);
}

}  // namespace

template <size_t kLanes>
class Merges::Rounds {
 public:
  Rounds(const Merges& merges, Batch& batch) : merges_(merges), batch_(batch) {}

  void run() {
    const View<uint32_t> order = batch_.order_.view();
    const size_t count = (order.size + kLanes - 1) / kLanes;
    auto words_of = [&](size_t g) {
      return View<uint32_t>{order.data + g * kLanes, std::min(kLanes, order.size - g * kLanes)};
    };
    size_t row_count = 0;
    for (size_t g = 0; g < count; ++g) row_count += batch_.words_[words_of(g)[0]].count + 2;
    Row* rows = aligned_room<Row>(batch_.rows_, row_count);
    Group* const groups = aligned_room<Group>(batch_.groups_, count);
    for (size_t g = 0; g < count; rows += groups[g++].places + 2) start(groups[g], words_of(g), rows);

    for (size_t busy = count; busy;) {
      for (size_t g = 0; g < busy; ++g) ask(groups[g]);
      for (size_t g = 0; g < busy; ++g)
        if (groups[g].active) merge(groups[g]);
      while (busy && !groups[busy - 1].active) --busy;
    }
    for (size_t g = 0; g < count; ++g) finish(groups[g], words_of(g));
  }

 private:
  using Ints = typename Vectors<kLanes>::Ints;
  // A key is a rank and then a place, so the lowest is the next merge.
  static constexpr int kPlaceBits = 8;
  static constexpr int32_t kNoKey = kNoRank << kPlaceBits, kPlaces = (1 << kPlaceBits) - 1;

  struct Row {
    Ints ids, keys;  // the key of each symbol's pair with the next, without its place
  };
  struct Group {
    Ints best, merges_made;
    Ints merged, left_keys, right_keys;  // of the merge under way, and of the two pairs that it makes
    Lookup lookups[kLanes][2];
    Row* rows;        // a row of kIdLimit stands before the first place and behind the last
    int32_t places;   // of the longest word that may still be active
    uint32_t active;  // a bit for each word that has a merge to make
  };

  // The longest word comes first.
  void start(Group& group, View<uint32_t> words, Row* rows) const {
    const int32_t places = batch_.words_[words[0]].count;
    for (int32_t place = 0; place < places + 2; ++place)
      rows[place] = {Ints{} + static_cast<int32_t>(kIdLimit), Ints{} + kNoKey};
    for (size_t lane = 0; lane < words.size; ++lane) {
      const auto [first, count] = batch_.words_[words[lane]];
      const uint32_t* const ids = &batch_.ids_[first];
      for (size_t place = 1; place < count; ++place) {
        rows[place].ids[lane] = ids[place - 1];
        rows[place].keys[lane] = merges_.rank_of_symbols(ids[place - 1], ids[place]) << kPlaceBits;
      }
      rows[count].ids[lane] = ids[count - 1];
    }
    Ints best = Ints{} + kNoKey;
    for (int32_t place = 1; place < places; ++place) {
      const Ints keys = rows[place].keys | place;
      best = keys < best ? keys : best;
    }
    group.rows = rows;
    group.places = places;
    group.merges_made = group.merged = group.left_keys = group.right_keys = Ints{};
    choose(group, best);
  }

  void choose(Group& group, const Ints& best) const {
    group.best = best;
    const Ints is_active = best < kNoKey, ranks = best >> kPlaceBits & is_active;
    Truths narrow{};
    for (size_t lane = 0; lane < kLanes; ++lane) narrow[lane] = is_active[lane];
    group.active = bits(narrow);
    group.merges_made -= is_active;
    for (size_t lane = 0; lane < kLanes; ++lane) __builtin_prefetch(merges_.merged_.data() + ranks[lane]);
  }

  // Starts the lookups of the pairs that the best merges make.
  void ask(Group& group) const {
    const Row* const rows = group.rows;
    for (uint32_t left = group.active; left; left &= left - 1) {
      const size_t lane = __builtin_ctz(left);
      const uint32_t place = group.best[lane] & kPlaces, id = merges_.merged_[group.best[lane] >> kPlaceBits];
      group.merged[lane] = id;
      group.lookups[lane][0] = merges_.start_lookup(rows[place - 1].ids[lane], id);
      group.lookups[lane][1] = merges_.start_lookup(id, rows[place + 2].ids[lane]);
    }
  }

  void merge(Group& group) const {
    for (uint32_t left = group.active; left; left &= left - 1) {
      const size_t lane = __builtin_ctz(left);
      group.left_keys[lane] = merges_.finish_lookup(group.lookups[lane][0]) << kPlaceBits;
      group.right_keys[lane] = merges_.finish_lookup(group.lookups[lane][1]) << kPlaceBits;
    }
    // A word that is done merges at a place beyond all rows.
    const Ints at = group.best < kNoKey ? group.best & kPlaces : Ints{} + 2 * kPlaces;
    const Ints merged = group.merged, left_keys = group.left_keys, right_keys = group.right_keys;
    Ints best = Ints{} + kNoKey, place = Ints{} + 1;
    for (Row *row = group.rows + 1, *const end = row + group.places--; row < end; ++row, place += 1) {
      Ints ids = place > at ? row[1].ids : row->ids, keys = place > at ? row[1].keys : row->keys;
      ids = place == at ? merged : ids;
      keys = place == at ? right_keys : keys;
      keys = place + 1 == at ? left_keys : keys;
      *row = {ids, keys};
      keys |= place;
      best = keys < best ? keys : best;
    }
    choose(group, best);
  }

  void finish(const Group& group, View<uint32_t> words) const {
    for (size_t lane = 0; lane < words.size; ++lane) {
      Batch::Word& word = batch_.words_[words[lane]];
      const size_t count = word.count -= group.merges_made[lane];
      uint32_t* const ids = &batch_.ids_[word.start];
      for (size_t i = 0; i < count; ++i) ids[i] = group.rows[i + 1].ids[lane];
    }
  }

  const Merges& merges_;
  Batch& batch_;
};

namespace {

#ifdef TOK_SSE2
template <class Rounds>
TOK_AVX512 __attribute__((flatten)) void run_avx512(Rounds rounds) {
  rounds.run();
}

template <class Rounds>
TOK_AVX2 __attribute__((flatten)) void run_avx2(Rounds rounds) {
  rounds.run();
}
#endif

}  // namespace

void Merges::apply(Batch& batch) const {
  batch.sort_by_length();
  batch.ids_.room(kOverrunBytes);
#ifdef TOK_SSE2
  if (has_avx512()) return run_avx512(Rounds<16>(*this, batch));
  if (has_avx2()) return run_avx2(Rounds<8>(*this, batch));
#endif
  Rounds<4>(*this, batch).run();
}

void Merges::Batch::end_word(const Merges& merges) {
  size_t count = ids_.size() - start_;
  if (count > kLongestWord) {
    count = merges.apply_long(&ids_[start_], count);
    ids_.truncate(start_ + count);
  } else if (count > 1) {
    waiting_.push(words_.size());
  }
  words_.push({start_, count});
}

// A counting sort.
void Merges::Batch::sort_by_length() {
  uint32_t next[kLongestWord + 1] = {};
  size_t longest = 0;
  for (uint32_t word : waiting_.view()) {
    ++next[words_[word].count];
    longest = std::max(longest, words_[word].count);
  }
  for (size_t length = longest, total = 0; length; --length) total += std::exchange(next[length], total);
  order_.truncate(0);
  uint32_t* const order = order_.room(waiting_.size());
  for (uint32_t word : waiting_.view()) order[next[words_[word].count]++] = word;
  order_.truncate(waiting_.size());
}

}  // namespace tok
