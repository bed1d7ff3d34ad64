// The hot loop of both encoding and counting: a stream to ids, remembering the answer for each chunk.
//
// Nearly all chunks repeat, so the work is waiting for memory, and each stage is a loop over many chunks
// whose waits overlap. The ids of short chunks that the table knows are copied with no branch. The others, a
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
    return run_batched(splitter, stream, one_by_one(resolve));
  }

  template <class ResolveAll>
  Encoded<Id> run_batched(const Splitter& splitter, Stream stream, ResolveAll resolve_all) {
    const Bytes text = stream.text;
    table_.expect(text.size);
    Encoded<Id> result;
    result.ids.room(text.size / 3);
    result.offsets.push(0);
    const uint32_t* added = stream.added.begin();
    for (size_t base = 0; base < text.size; base += kStride) {
      copy_known(splitter, text, base);
      answer(aside_, text.data + base, chunk_answers_, resolve_all);
      assemble(text.data + base, added, result, resolve_all);
    }
    return result;
  }

  // The same as resolve_all, but by way of the table, for the words of chunks that have missed.
  template <class ResolveAll>
  void resolve_words(View<Bytes> words, Buffer<Id>& ids, Buffer<size_t>& ends, ResolveAll resolve_all) {
    for (const Bytes *word = words.begin(), *first = word; word < words.end(); first = word) {
      word_queries_.truncate(0);
      for (; word < words.end() && word->data - first->data < ptrdiff_t{2 * kStride}; ++word) {
        word_queries_.push(table_.query(first->data, word->data - first->data, word->size));
        __builtin_prefetch(word_queries_[word_queries_.size() - 1].set);
      }
      answer(word_queries_, first->data, word_answers_, resolve_all);
      for (size_t i = 0; i < word_queries_.size(); ++i) {
        if (first[i].size > kStride) {
          resolve_all(View<Bytes>{first + i, 1}, ids, ends);
        } else {
          append_short(ids, word_answers_.of(i));
          ends.push(ids.size());
        }
      }
    }
  }

  template <class Resolve>
  void run_words(const std::vector<Bytes>& words, Buffer<Id>& ids, Resolve resolve) {
    unused_ends_.truncate(0);
    resolve_words({words.data(), words.size()}, ids, unused_ends_, one_by_one(resolve));
  }

 private:
  template <class Resolve>
  static auto one_by_one(Resolve& resolve) {
    return [&resolve](View<Bytes> chunks, Buffer<Id>& ids, Buffer<size_t>& ends) {
      for (Bytes chunk : chunks) {
        resolve(chunk, ids);
        ends.push(ids.size());
      }
    };
  }

  using Table = WordTable<Id>;
  using Query = typename Table::Query;

  // A stride's misses are answered together.
  static constexpr size_t kStride = 8 * Window::kBytes;

  struct Answers {
    struct Span {
      uint32_t start, count;
    };
    struct Repeat {
      uint32_t query, same_as;
    };
    View<Id> of(size_t query) const { return {ids.data() + spans[query].start, spans[query].count}; }

    Buffer<Id> ids;
    Buffer<Span> spans;  // by query
    Buffer<Bytes> missing;
    Buffer<uint32_t> asked_by;  // the query of each missing chunk
    Buffer<size_t> ends;
    Buffer<Repeat> repeats;
    uint16_t recent[4096] = {};  // indices in `missing`, by hash; they may be stale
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
  __attribute__((noinline)) void set_aside(View<Miss> misses, uint32_t offset) {
    Query* query = aside_.room(misses.size);
    uint32_t* gap = gaps_.room(misses.size);
    for (const auto [i, filled] : misses) {
      const uint32_t start = window_.starts[i];
      *query = {window_.keys[i], table_.sets() + window_.sets[i], offset + start, window_.ends[i] - start};
      *gap++ = filled;
      table_.prefetch_spill(*query++);
    }
    aside_.advance_to(query);
    gaps_.advance_to(gap);
  }

  // Barriers get no ids here. Nor does a chunk that is longer than a stride, whose ids are not worth copying
  // twice.
  template <class ResolveAll>
  __attribute__((noinline)) void answer(const Buffer<Query>& queries, const uint8_t* text, Answers& answers, ResolveAll& resolve_all) {
    auto& [ids, spans, missing, asked_by, ends, repeats, recent] = answers;
    ids.truncate(0), missing.truncate(0), asked_by.truncate(0), ends.truncate(0), repeats.truncate(0);
    spans.room(queries.size());
    for (uint32_t i = 0; i < queries.size(); ++i) {
      const Query& query = queries[i];
      const Bytes bytes{text + query.start, query.size};
      const uint32_t first = ids.size();
      if (is_barrier(bytes[0]) || bytes.size > kStride || table_.recall(query, bytes, ids)) {
        spans[i] = {first, static_cast<uint32_t>(ids.size() - first)};
        continue;
      }
      // A new word tends to come again at once.
      uint16_t& earlier = recent[reinterpret_cast<uintptr_t>(query.set) / 64 % std::size(recent)];
      if (earlier < missing.size() && queries[asked_by[earlier]].key == query.key &&
          !std::memcmp(missing[earlier].data, bytes.data, bytes.size)) {
        repeats.push({i, asked_by[earlier]});
        continue;
      }
      earlier = missing.size();
      missing.push(bytes);
      asked_by.push(i);
    }
    size_t first = ids.size();
    if (missing.size()) resolve_all(missing.view(), ids, ends);
    for (size_t m = 0; m < missing.size(); first = ends[m++]) {
      spans[asked_by[m]] = {static_cast<uint32_t>(first), static_cast<uint32_t>(ends[m] - first)};
      table_.remember(queries[asked_by[m]], missing[m], answers.of(asked_by[m]));
    }
    for (const auto& [query, same] : repeats.view()) spans[query] = spans[same];
    ids.room(kOverrun);
  }

  // Puts the answers into the gaps between the ids that were known.
  template <class ResolveAll>
  __attribute__((noinline)) void assemble(const uint8_t* stride, const uint32_t*& added, Encoded<Id>& result, ResolveAll& resolve_all) {
    known_.room(kOverrun);
    size_t copied = 0;
    for (size_t i = 0; i < aside_.size(); copied = gaps_[i++]) {
      append_short(result.ids, {known_.data() + copied, gaps_[i] - copied});
      const Bytes chunk{stride + aside_[i].start, aside_[i].size};
      if (chunk[0] == kEnd)
        result.offsets.push(result.ids.size());
      else if (chunk[0] == kAdded)
        result.ids.push(*added++);
      else if (chunk.size > kStride)
        resolve_all(View<Bytes>{&chunk, 1}, result.ids, chunk_answers_.ends);
      else
        append_short(result.ids, chunk_answers_.of(i));
    }
    append_short(result.ids, {known_.data() + copied, known_.size() - copied});
  }

  // Copies 64 bytes at a time, with no call. It reads up to kOverrun ids too many.
  static constexpr size_t kOverrun = 64 / sizeof(Id);
  static void append_short(Buffer<Id>& ids, View<Id> more) {
    Id* const out = ids.room(more.size + kOverrun);
    std::memcpy(out, more.data, 64);
    for (size_t i = kOverrun; i < more.size; i += kOverrun) std::memcpy(out + i, more.data + i, 64);
    ids.advance_to(out + more.size);
  }

  Table table_;
  Window window_;
  Miss misses_[Window::kBytes + 1];
  Buffer<Id> known_;
  Buffer<Query> aside_, word_queries_;
  Buffer<uint32_t> gaps_;
  Buffer<size_t> unused_ends_;
  Answers chunk_answers_, word_answers_;
};

}  // namespace tok
