// WordPiece: greedy longest match. A word with any part that no piece matches is one unknown token.
#pragma once

#include <string>

#include "encode/model/model.h"
#include "encode/trie.h"

namespace tok {

class WordPiece : public Model {
 public:
  WordPiece(const Pieces& pieces, const std::string& prefix, uint32_t unknown_id, size_t max_characters);

  void encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                  Workspace& workspace) const override;

  // Calls found(id, end) for each piece that opens the text, within a word or at its start.
  template <class Found>
  void each_piece(Bytes text, bool is_inner, Found found) const {
    trie_.each_prefix(is_inner ? inner_root_ : Trie::kRoot, text.begin(), text.end(), found);
  }

 private:
  struct Buffers;

  bool is_too_long(Bytes word) const;
  void match_all(Buffers& buffers) const;

  Trie trie_;
  uint32_t inner_root_, unknown_id_;  // inner_root_ is the node that "##" leads to
  size_t max_characters_;
};

}  // namespace tok
