// The hot loop of both encoding and counting: a stream to ids, remembering the answer for each chunk.
//
// Nearly all chunks repeat, so the work is waiting for memory, and each stage is a loop over many chunks
// whose waits overlap. The ids of short chunks that the table knows are copied at once. The others, a
// few in a hundred, are set aside and answered together. All knowledge of Unicode and of the model stays in
// what a miss calls.
#pragma once

#include "encode/hits.h"

namespace tok {

template <class Id>
struct Encoded {
  Buffer<Id> ids;
  Buffer<int64_t> offsets;  // one more than there are documents
};

// One for each thread.
//
// resolve_all(chunks, ids, ends) appends the ids of each of a View<Bytes>, and after each pushes ids.size()
// to `ends`.
template <class Id>
class WordCache {
 public:
  void clear() { table_.clear(); }

  // resolve(chunk, ids) appends the ids of one chunk.
  template <class Resolve>
  Encoded<Id> run(const Splitter& splitter, Stream stream, Resolve resolve) {
    return run_batched(splitter, stream, [&](View<Bytes> chunks, Buffer<Id>& ids, Buffer<size_t>& ends) {
      for (Bytes chunk : chunks) {
        resolve(chunk, ids);
        ends.push(ids.size());
      }
    });
  }

  template <class ResolveAll>
  Encoded<Id> run_batched(const Splitter& splitter, Stream stream, ResolveAll resolve_all) {
    const Bytes text = stream.text;
    Encoded<Id> result;
    result.ids.room(text.size / 2);
    result.offsets.push(0);
    const uint32_t* added = stream.added.begin();
    for (size_t base = 0; base < text.size; base += kStride) {
      table_.grow_if_crowded();
      copy_known(splitter, text, base);
      answer(aside_.view(), text.data + base, chunk_answers_, resolve_all);
      assemble(text.data + base, added, result, resolve_all);
    }
    return result;
  }

  // The same as resolve_all, but by way of the table, for words of chunks that have missed. They lie in the
  // stream, in its order.
  template <class ResolveAll>
  void resolve_words(View<Bytes> words, Buffer<Id>& ids, Buffer<size_t>& ends, ResolveAll resolve_all) {
    for (const Bytes *word = words.begin(), *first = word; word < words.end(); first = word) {
      Query *const queries = word_queries_.room(std::min<size_t>(words.end() - word, 2 * kStride)),
                   *query = queries;
      for (; word < words.end() && word->data - first->data < ptrdiff_t{2 * kStride}; ++word) {
        *query = table_.query(first->data, word->data - first->data, word->size);
        __builtin_prefetch(query++->set);
      }
      const View<Query> asked{queries, static_cast<size_t>(query - queries)};
      for (const Query& each : asked) table_.prefetch_spill(each);
      answer(asked, first->data, word_answers_, resolve_all);
      for (size_t i = 0; i < asked.size; ++i) {
        if (first[i].size > kStride) {
          resolve_all(View<Bytes>{first + i, 1}, ids, ends);
        } else {
          append_short(ids, word_answers_.of(i));
          ends.push(ids.size());
        }
      }
    }
  }

 private:
  using Query = typename WordTable<Id>::Query;

  // A stride's misses are answered together.
  static constexpr size_t kStride = 8 * Window::kBytes;
  static constexpr size_t kOverrun = kOverrunBytes / sizeof(Id);

  struct Answers {
    struct Span {
      uint32_t start, count;
    };
    struct Repeat {
      uint32_t query, same_as;
    };
    View<Id> of(size_t query) const { return {ids.data() + spans[query].start, spans[query].count}; }

    Buffer<Id> ids;
    Buffer<Span> spans;         // by query
    Buffer<uint32_t> unknown;   // the queries that the table has no answer to
    Buffer<Bytes> missing;      // their chunks, without repeats
    Buffer<uint32_t> asked_by;  // the query of each missing chunk
    Buffer<size_t> ends;
    Buffer<Repeat> repeats;
    uint16_t recent[4096] = {};  // queries, by hash; they may be stale
  };

  // Fills known_ with the ids of a stride's plain hits, aside_ with its other chunks, and gaps_ with their
  // places.
  void copy_known(const Splitter& splitter, Bytes text, size_t base) {
    known_.truncate(0);
    aside_.truncate(0);
    gaps_.truncate(0);
    for (size_t offset = 0; offset < std::min(kStride, text.size - base); offset += Window::kBytes) {
      window_.fill(splitter, text, base + offset, table_.index());
      set_aside(copy_hits(window_, table_, known_, misses_), offset);
    }
  }

  // `offset` is the window's place in its stride.
  void set_aside(View<Miss> misses, uint32_t offset) {
    Query* query = aside_.room(misses.size);
    uint32_t* gap = gaps_.room(misses.size);
    for (const auto [i, filled] : misses) {
      const uint32_t start = window_.starts[i];
      const Query made{window_.keys[i], table_.sets() + window_.sets[i], offset + start,
                       window_.ends[i] - start};
      table_.prefetch_spill(made);
      *query++ = made;
      *gap++ = filled;
    }
    aside_.advance_to(query);
    gaps_.advance_to(gap);
  }

  // Barriers get no ids here. Nor does a chunk that is longer than a stride, whose ids are not worth copying
  // twice.
  template <class ResolveAll>
  void answer(View<Query> queries, const uint8_t* text, Answers& answers, ResolveAll& resolve_all) {
    recall_all(queries, text, answers);
    list_missing(queries, text, answers);
    const size_t first = answers.ids.size();
    answers.ends.truncate(0);
    if (answers.missing.size()) resolve_all(answers.missing.view(), answers.ids, answers.ends);
    answers.ids.room(kOverrun);
    remember_all(queries, first, answers);
  }

  __attribute__((noinline)) void recall_all(View<Query> queries, const uint8_t* text,
                                            Answers& answers) const {
    Buffer<Id>& ids = answers.ids;
    ids.truncate(0), answers.unknown.truncate(0);
    auto* const spans = answers.spans.room(queries.size);
    uint32_t* unknown = answers.unknown.room(queries.size);
    for (uint32_t i = 0; i < queries.size; ++i) {
      const Bytes bytes{text + queries[i].start, queries[i].size};
      const uint32_t first = ids.size();
      const bool is_known = table_.recall(queries[i], bytes, ids);
      spans[i] = {first, static_cast<uint32_t>(ids.size() - first)};
      if (!is_known) {
        *unknown = i;
        unknown += !is_barrier(bytes[0]) & (bytes.size <= kStride);
      }
    }
    answers.unknown.advance_to(unknown);
  }

  // A new word tends to come again at once.
  __attribute__((noinline)) static void list_missing(View<Query> queries, const uint8_t* text,
                                                     Answers& answers) {
    answers.missing.truncate(0), answers.asked_by.truncate(0), answers.repeats.truncate(0);
    Bytes* missing = answers.missing.room(answers.unknown.size());
    uint32_t* asked_by = answers.asked_by.room(answers.unknown.size());
    for (const uint32_t i : answers.unknown.view()) {
      const Query& query = queries[i];
      const Bytes bytes{text + query.start, query.size};
      uint16_t& recent = answers.recent[query.key.spread() >> 52];
      const uint32_t earlier = std::min<uint32_t>(recent, i);
      if ((queries[earlier].key == query.key) & (earlier < i) &&
          (bytes.size <= WordKey::kLongestPlain ||
           !std::memcmp(text + queries[earlier].start, bytes.data, bytes.size))) {
        answers.repeats.push({i, earlier});
      } else {
        recent = i;
        *missing++ = bytes;
        *asked_by++ = i;
      }
    }
    answers.missing.advance_to(missing);
    answers.asked_by.advance_to(asked_by);
  }

  // The ids of the missing chunks start at `first`.
  __attribute__((noinline)) void remember_all(View<Query> queries, size_t first, Answers& answers) {
    auto* const spans = answers.spans.data();
    const Id* const ids = answers.ids.data();
    const View<Bytes> missing = answers.missing.view();
    const uint32_t* const asked_by = answers.asked_by.data();
    const size_t* const ends = answers.ends.data();
    for (size_t m = 0; m < missing.size; ++m) __builtin_prefetch(queries[asked_by[m]].set);
    for (size_t m = 0; m < missing.size; first = ends[m++]) {
      const size_t count = ends[m] - first;
      spans[asked_by[m]] = {static_cast<uint32_t>(first), static_cast<uint32_t>(count)};
      table_.remember(queries[asked_by[m]], missing[m], {ids + first, count});
    }
    for (const auto& [query, same] : answers.repeats.view()) spans[query] = spans[same];
  }

  // Puts the answers into the gaps between the ids that were known.
  template <class ResolveAll>
  __attribute__((noinline)) void assemble(const uint8_t* stride, const uint32_t*& added, Encoded<Id>& result,
                                          ResolveAll& resolve_all) {
    known_.room(kOverrun);
    const View<Id> known = known_.view();
    const View<Query> aside = aside_.view();
    const uint32_t* const gaps = gaps_.data();
    const auto* const spans = chunk_answers_.spans.data();
    const Id* const answered = chunk_answers_.ids.data();
    size_t most = known.size + aside.size + kOverrun, copied = 0;
    for (size_t i = 0; i < aside.size; ++i) most += spans[i].count;
    Id* out = result.ids.room(most);
    for (size_t i = 0; i < aside.size; ++i) {
      const size_t gap = gaps[i];
      const auto [first, count] = spans[i];
      out = copy_short({known.data + copied, gap - copied}, out);
      out = copy_short({answered + first, count}, out);
      copied = gap;
      if (count) continue;
      const Bytes chunk{stride + aside[i].start, aside[i].size};
      if (chunk[0] == kEnd) {
        result.offsets.push(out - result.ids.data());
      } else if (chunk[0] == kAdded) {
        *out++ = *added++;
      } else if (chunk.size > kStride) {
        result.ids.advance_to(out);
        resolve_all(View<Bytes>{&chunk, 1}, result.ids, chunk_answers_.ends);
        out = result.ids.room(most);
      }
    }
    result.ids.advance_to(copy_short({known.data + copied, known.size - copied}, out));
  }

  WordTable<Id> table_;
  Window window_;
  Miss misses_[Window::kBytes];
  Buffer<Id> known_;
  Buffer<Query> aside_, word_queries_;
  Buffer<uint32_t> gaps_;
  Answers chunk_answers_, word_answers_;
};

}  // namespace tok
