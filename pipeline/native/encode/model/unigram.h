// Unigram: the pieces whose scores have the highest sum (Viterbi). A space in the word is a "▁" in the
// pieces.
//
// Scores are added in the order that `tokenizers` adds them, and of equal sums the first one found stays.
#pragma once

#include "encode/model/model.h"
#include "encode/trie.h"

namespace tok {

class Unigram : public Model {
 public:
  // No text is ever given one of the `hidden` ids, but for the unknown token where no piece fits.
  Unigram(const Pieces& pieces, uint32_t unknown_id, bool byte_fallback, View<int64_t> hidden);

  void encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                  Workspace& workspace) const override;

 private:
  // The best way to reach a place in the word, and its last piece.
  struct Path {
    double score;
    uint32_t start, id;
  };

  struct Buffers;

  void find_matches(Bytes text, size_t first, size_t last, Buffers& buffers) const;
  void find_paths(Bytes text, Buffers& buffers) const;
  void add_path(Bytes word, const Path* paths, size_t word_start, Buffer<uint32_t>& ids) const;
  void add_unknown(Bytes text, Buffer<uint32_t>& ids) const;

  Trie trie_;
  std::vector<double> scores_;      // by id, and last that of an unknown character
  std::vector<uint32_t> fallback_;  // empty without byte fallback
  uint32_t unknown_id_;
  uint8_t unknown_size_[256] = {};  // by first byte, of a character that may have no piece
};

}  // namespace tok
