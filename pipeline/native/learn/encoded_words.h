// The ids that an existing model gives to counted words, which are encoded many at a time.
#pragma once

#include "encode/model/model.h"
#include "learn/tally.h"

namespace tok {

// Calls visit(index, ids) for each of the words from `first` to before `last`.
template <class Visit>
void for_each_encoded(const Model& model, const Words& words, size_t first, size_t last, Visit visit) {
  constexpr size_t kTogether = 1024;
  Workspace workspace;
  Buffer<uint8_t> text;  // a copy, since the model reads past a word's end
  Buffer<Bytes> some;
  Buffer<uint32_t> ids;
  Buffer<size_t> ends;
  for (size_t count; first < last; first += count) {
    count = std::min(kTogether, last - first);
    text.truncate(0), some.truncate(0), ids.truncate(0), ends.truncate(0);
    const uint8_t* const start = words[first].begin();
    text.append(start, words[first + count - 1].end() - start);
    std::memset(text.room(Model::kReadAhead), 0, Model::kReadAhead);
    for (size_t i = first; i < first + count; ++i) some.push({&text[words[i].data - start], words[i].size});
    ends.push(0);
    model.encode_all(some.view(), ids, ends, workspace);
    for (size_t i = 0; i < count; ++i)
      visit(first + i, View<uint32_t>{ids.data() + ends[i], ends[i + 1] - ends[i]});
  }
}

}  // namespace tok
