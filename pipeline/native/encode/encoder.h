// Text to ids, for every family: steps prepare a block, a splitter cuts it, the cache answers for most
// chunks, and a model encodes the words of the rest.
#pragma once

#include "encode/model/model.h"
#include "encode/prepare/step.h"
#include "encode/word_cache.h"

namespace tok {

// One for each thread.
template <class Id>
class Encoder {
 public:
  Encoder(const Splitter& splitter, std::shared_ptr<const Model> model)
      : splitter_(splitter.clone()), model_(std::move(model)) {}

  Encoded<Id> encode(const Steps& steps, const Texts& texts) {
    const Stream stream = preparer_.run(steps, {texts.bytes(), {}});
    Encoded<Id> encoded =
        cache_.run_batched(*splitter_, stream, [&](auto&&... batch) { encode_chunks(batch...); });
    preparer_.release_if_large(stream);
    if (texts.bytes().size > kLargeBytes) scratch_ = Scratch();
    return encoded;
  }

 private:
  static constexpr size_t kLargeBytes = 8 << 20;
  struct Scratch {
    std::vector<Bytes> words;
    Buffer<uint8_t> copies;
    Buffer<size_t> word_counts;  // by chunk, how many of `words` are its own or come before
    Buffer<Bytes> lone;          // the chunks that are one word
    Buffer<Id> word_ids, lone_ids;
    Buffer<size_t> word_ends, lone_ends, found_ends;
    Buffer<uint32_t> found;
    Workspace of_model;
  };

  void encode_chunks(View<Bytes> chunks, Buffer<Id>& ids, Buffer<size_t>& ends) {
    scratch_.words.clear();
    scratch_.word_counts.truncate(0);
    scratch_.word_ends.truncate(0);
    if (splitter_->words_are_chunks()) return encode_runs(chunks, ids, ends);
    if (chunks.size == 1)
      split(chunks);
    else
      split_and_copy(chunks);
    scratch_.word_ends.push(ids.size());
    encode_words({scratch_.words.data(), scratch_.words.size()}, ids, scratch_.word_ends);
    for (size_t count : scratch_.word_counts.view()) ends.push(scratch_.word_ends[count]);
  }

  void split(View<Bytes> chunks) {
    for (Bytes chunk : chunks) {
      splitter_->split(chunk, scratch_.words);
      scratch_.word_counts.push(scratch_.words.size());
    }
  }

  // For words that last only until the splitter's next call.
  void split_and_copy(View<Bytes> chunks) {
    std::vector<Bytes>& words = scratch_.words;
    Buffer<uint8_t>& copies = scratch_.copies;
    copies.truncate(0);
    for (const Bytes& chunk : chunks) {
      const size_t first = words.size();
      split({&chunk, 1});
      for (size_t w = first; w < words.size(); ++w) copies.append(words[w].data, words[w].size);
    }
    copies.room(Model::kReadAhead);
    const uint8_t* copy = copies.data();
    for (Bytes& word : words) word.data = std::exchange(copy, copy + word.size);
  }

  // A chunk that is one word goes straight to the model. The words of the others may be known.
  void encode_runs(View<Bytes> chunks, Buffer<Id>& ids, Buffer<size_t>& ends) {
    Scratch& s = scratch_;
    s.lone.truncate(0);
    for (Bytes chunk : chunks) {
      const size_t before = s.words.size();
      splitter_->split(chunk, s.words);
      if (s.words.size() == before + 1) {
        s.words.pop_back();
        s.lone.push(chunk);
      }
      s.word_counts.push(s.words.size());
    }
    if (s.words.empty()) return encode_words(chunks, ids, ends);

    s.word_ids.truncate(0), s.lone_ids.truncate(0), s.lone_ends.truncate(0);
    s.word_ends.push(0), s.lone_ends.push(0);
    encode_words(s.lone.view(), s.lone_ids, s.lone_ends);
    cache_.resolve_words({s.words.data(), s.words.size()}, s.word_ids, s.word_ends,
                         [&](auto&&... batch) { encode_words(batch...); });
    s.word_ids.room(kOverrunBytes), s.lone_ids.room(kOverrunBytes);
    const size_t* lone_end = s.lone_ends.data();
    size_t before = 0;
    for (const size_t count : s.word_counts.view()) {
      if (count == before) {
        append_short(ids, {s.lone_ids.data() + lone_end[0], lone_end[1] - lone_end[0]});
        ++lone_end;
      } else {
        append_short(ids,
                     {s.word_ids.data() + s.word_ends[before], s.word_ends[count] - s.word_ends[before]});
      }
      ends.push(ids.size());
      before = count;
    }
  }

  void encode_words(View<Bytes> words, Buffer<Id>& ids, Buffer<size_t>& ends) {
    if constexpr (sizeof(Id) == sizeof(uint32_t)) {
      model_->encode_all(words, ids, ends, scratch_.of_model);
    } else {
      scratch_.found.truncate(0);
      scratch_.found_ends.truncate(0);
      model_->encode_all(words, scratch_.found, scratch_.found_ends, scratch_.of_model);
      for (size_t end : scratch_.found_ends.view()) ends.push(ids.size() + end);
      ids.advance_to(
          std::copy_n(scratch_.found.data(), scratch_.found.size(), ids.room(scratch_.found.size())));
    }
  }

  std::unique_ptr<Splitter> splitter_;
  std::shared_ptr<const Model> model_;
  Preparer preparer_;
  WordCache<Id> cache_;
  Scratch scratch_;
};

}  // namespace tok
