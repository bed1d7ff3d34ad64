// WordPiece: greedy longest match over a double-array trie (Aoe, 1989).
#pragma once

#include <memory>
#include <string>

#include "chunk_cache.h"
#include "words.h"

namespace tok {

// Immutable, and shared by all threads.
class WordPiece {
 public:
  WordPiece(const Texts& pieces, View<int64_t> ids, const std::string& prefix, uint32_t unknown_id,
            size_t max_characters);

  template <class Id>
  void match(Bytes word, size_t characters, Buffer<Id>& ids) const {
    if (characters > max_characters_) return ids.push(unknown_id_);
    Id* out = ids.room(characters);
    uint32_t root = 0;
    for (size_t at = 0; at < word.size; root = inner_root_) {
      uint32_t id = kNone, node = root;
      for (size_t i = at; i < word.size && (node = child(node, word[i])) != kNone; ++i)
        if (nodes_[node].id != kNone) id = nodes_[node].id, at = i + 1;
      if (id == kNone) return ids.push(unknown_id_);
      *out++ = id;
    }
    ids.advance_to(out);
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};
  struct Node {
    uint32_t base = 0, parent = kNone, id = kNone;
  };

  uint32_t child(uint32_t node, uint8_t byte) const {
    const uint32_t slot = nodes_[node].base + byte;
    return nodes_[slot].parent == node ? slot : kNone;
  }

  std::vector<Node> nodes_;
  uint32_t inner_root_ = 0, unknown_id_;  // inner_root_ is the node that "##" leads to
  size_t max_characters_;
};

// One for each thread.
template <class Id>
class Encoder {
 public:
  Encoder(const WordPiece& model, Normalizer normalizer)
      : model_(model), splitter_(normalizer), cache_(normalizer.handle_chinese_chars) {}

  Encoded<Id> encode(const Texts& texts) {
    return cache_.run(texts, [&](Bytes chunk, Buffer<Id>& ids) {
      splitter_.each_word(chunk, [&](Bytes word, size_t characters) { model_.match(word, characters, ids); });
    });
  }

 private:
  const WordPiece& model_;
  WordSplitter splitter_;
  ChunkCache<Id> cache_;
};

template <class Id>
size_t count(View<Id> ids, Id wanted) {
  size_t total = 0;
  for (const Id *at = ids.begin(), *stop; at < ids.end(); at = stop) {
    Id found = 0;  // as narrow as the ids, so that it fills as many lanes
    stop = at + std::min<size_t>(ids.end() - at, 1 << 15);
    for (const Id* id = at; id != stop; ++id) found += *id == wanted;
    total += found;
  }
  return total;
}

// A line for each document, with spellings[id] for each id and spaces between.
template <class Id>
Buffer<uint8_t> spell(const Texts& spellings, View<Id> ids, View<int64_t> offsets) {
  const uint8_t* const pool = spellings.bytes().data;
  const View<int64_t> starts = spellings.offsets();
  Buffer<uint8_t> lines;
  lines.room(ids.size * 6 + offsets.size);
  for (size_t d = 0; d + 1 < offsets.size; ++d) {
    if (offsets[d] < 0 || offsets[d] > offsets[d + 1] || static_cast<size_t>(offsets[d + 1]) > ids.size)
      throw std::out_of_range("an offset lies outside the ids");
    const Id *id = ids.data + offsets[d], *const end = ids.data + offsets[d + 1];
    if (id == end) lines.push(' ');
    while (id < end) {
      const Id* const stop = std::min(end - id, ptrdiff_t{256}) + id;
      uint8_t* out = lines.room(256 * 16);
      for (; id < stop; ++id) {
        if (*id + size_t{1} >= starts.size) throw std::out_of_range("an id has no spelling");
        const size_t size = starts[*id + 1] - starts[*id];
        if (size <= 16) {
          std::memcpy(out, pool + starts[*id], 16);
        } else {
          lines.advance_to(out);
          std::memcpy(out = lines.room(size + 256 * 16), pool + starts[*id], size);
        }
        (out += size)[-1] = ' ';
      }
      lines.advance_to(out);
    }
    lines[lines.size() - 1] = '\n';
  }
  return lines;
}

}  // namespace tok
