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
    Buffer<size_t> word_counts, word_ends, found_ends;
    Buffer<uint32_t> found;
    Workspace of_model;
  };

  void encode_chunks(View<Bytes> chunks, Buffer<Id>& ids, Buffer<size_t>& ends) {
    scratch_.words.clear();
    scratch_.word_counts.truncate(0);
    scratch_.word_ends.truncate(0);
    scratch_.word_ends.push(ids.size());
    if (splitter_->words_are_chunks() || chunks.size == 1)
      split(chunks);
    else
      split_and_copy(chunks);
    if (splitter_->words_are_chunks())
      encode_runs(chunks, ids);
    else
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
    const uint8_t* copy = copies.data();
    for (Bytes& word : words) word.data = std::exchange(copy, copy + word.size);
  }

  // If some chunk has several words, those may be known.
  void encode_runs(View<Bytes> chunks, Buffer<Id>& ids) {
    const View<Bytes> words{scratch_.words.data(), scratch_.words.size()};
    if (words.size == chunks.size) return encode_words(words, ids, scratch_.word_ends);
    cache_.resolve_words(words, ids, scratch_.word_ends, [&](auto&&... batch) { encode_words(batch...); });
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
