#include "learn/counter.h"

namespace tok {

constexpr size_t kCounterBytes = 48 << 20;

uint32_t Counter::id_of(Bytes word) {
  const bool too_long = word.size > max_characters_ && count_characters(word) > max_characters_;
  return too_long ? 0 : known_.index_of(word) + 1;
}

Words Counter::count(Stream stream, int64_t& too_long) {
  if (known_.bytes(Tally::kOwnPrice) > kCounterBytes) {
    known_ = Tally();
    cache_.clear();
  }
  const std::vector<uint32_t> no_words(stream.added.size);
  stream.added = {no_words.data(), no_words.size()};
  const auto encoded = cache_.run(*splitter_, stream, [&](Bytes chunk, Buffer<uint32_t>& ids) {
    words_.clear();
    splitter_->split(chunk, words_);
    for (Bytes word : words_) ids.push(id_of(word));
  });
  seen_.resize(known_.size() + 1);
  Buffer<uint32_t> order;
  uint32_t* next = order.room(std::min(seen_.size(), encoded.ids.size()) + 1);
  for (uint32_t document = 1; document < encoded.offsets.size(); ++document) {
    for (int64_t i = encoded.offsets[document - 1]; i < encoded.offsets[document]; ++i) {
      __builtin_prefetch(&seen_[encoded.ids[std::min<size_t>(i + 16, encoded.ids.size() - 1)]]);
      Seen& seen = seen_[*next = encoded.ids[i]];
      next += !seen.count++;
      seen.documents += std::exchange(seen.last_document, document) != document;
    }
  }
  order.advance_to(next);
  too_long = seen_[0].count - no_words.size();
  Words words;
  for (uint32_t id : order.view()) {
    const Seen seen = std::exchange(seen_[id], {});
    if (id) append(words, known_.words[id - 1], seen.count, seen.documents);
  }
  return words;
}

}  // namespace tok
