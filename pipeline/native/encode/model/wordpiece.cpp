#include "encode/model/wordpiece.h"

#include <stdexcept>

namespace tok {
namespace {

constexpr size_t kBytesAtOnce = 2048;

std::vector<Trie::Key> keys_of(const Pieces& pieces) {
  std::vector<Trie::Key> keys;
  for (size_t index = 0; index < pieces.size(); ++index) keys.push_back({pieces[index], pieces.id(index)});
  return keys;
}

// A choice that the compiler does not turn into a branch.
uint32_t either(bool condition, uint32_t if_so, uint32_t if_not) {
  return if_not ^ ((if_so ^ if_not) & -uint32_t{condition});
}

}  // namespace

WordPiece::WordPiece(const Pieces& pieces, const std::string& prefix, uint32_t unknown_id,
                     size_t max_characters)
    : trie_(keys_of(pieces)),
      inner_root_(trie_.node_of(bytes_of(prefix))),
      unknown_id_(unknown_id),
      max_characters_(max_characters) {}

// The words of a batch stand in one text, each ended by Texts::kEnd. A word's ids start at its own place in
// `found`, and Trie::kNone as the last of them makes it unknown.
struct WordPiece::Buffers {
  struct Walk {
    uint32_t word, node, slot, at;  // `slot` is where the byte at `at` leads, if anywhere
    uint32_t best, best_end;        // the longest piece so far
  };
  Buffer<uint8_t> text;
  Buffer<uint32_t> found, starts, stops;  // the last two by word, as places in `found`
  Buffer<Walk> walks;
};

void WordPiece::encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                           Workspace& workspace) const {
  Buffers& buffers = workspace.get<Buffers>();
  auto& [text, found, starts, stops, walks] = buffers;
  for (const Bytes* word = words.begin(); word < words.end();) {
    text.truncate(0), starts.truncate(0);
    for (; word < words.end() && text.size() < kBytesAtOnce; ++word) {
      starts.push(text.size());
      if (!is_too_long(*word)) text.append(word->data, word->size);  // no piece matches an empty word
      text.push(Texts::kEnd);
    }
    if (text.size() >> 31) throw std::length_error("a word of more than 2 GB");
    match_all(buffers);
    for (size_t w = 0; w < starts.size(); ++w) {
      if (found[stops[w] - 1] == Trie::kNone)
        ids.push(unknown_id_);
      else
        ids.append(&found[starts[w]], stops[w] - starts[w]);
      ends.push(ids.size());
    }
  }
}

bool WordPiece::is_too_long(Bytes word) const {
  return word.size > max_characters_ && count_characters(word) > max_characters_;
}

// All words take one step down the trie in each round, with no branch, so that their loads overlap.
void WordPiece::match_all(Buffers& buffers) const {
  size_t active = buffers.starts.size();
  const uint8_t* const text = buffers.text.data();
  uint32_t* const found = buffers.found.room(buffers.text.size());
  uint32_t* const stops = buffers.stops.room(active);
  Buffers::Walk* const walks = buffers.walks.room(active);
  for (uint32_t w = 0; w < active; ++w) {
    const uint32_t start = stops[w] = buffers.starts[w];
    walks[w] = {w, Trie::kRoot, trie_.slot_after(Trie::kRoot, text[start]), start, Trie::kNone, start};
  }
  while (active) {
    size_t kept = 0;
    for (size_t w = 0; w < active; ++w) {
      const auto [word, node, slot, at, best, best_end] = walks[w];
      const uint32_t id = trie_.value(slot);
      const bool goes_on = trie_.is_child(slot, node), is_piece = goes_on & (id != Trie::kNone);
      found[stops[word]] = best;
      stops[word] += !goes_on;
      const uint32_t next_node = either(goes_on, slot, inner_root_), next = either(goes_on, at + 1, best_end);
      const uint32_t next_slot = trie_.slot_after(next_node, text[next]);
      trie_.prefetch(next_slot);
      walks[kept] = {word,
                     next_node,
                     next_slot,
                     next,
                     either(is_piece, id, either(goes_on, best, Trie::kNone)),
                     either(is_piece, at + 1, best_end)};
      kept += goes_on | ((best != Trie::kNone) & (text[best_end] != Texts::kEnd));
    }
    active = kept;
  }
}

}  // namespace tok
