// A vocabulary that the BPE learner goes on from. Its pieces are the first symbols, and each word starts out
// as the tokens that it gives.
#pragma once

#include "encode/model/bpe.h"
#include "learn/bpe/cells.h"
#include "learn/bpe/ranks.h"

namespace tok::bpe {

class OldVocab {
 public:
  explicit OldVocab(const Bpe& model);

  const Model& model() const { return model_; }
  // The text of each piece, in the order of their ids.
  const Ranks& symbols() const { return symbols_; }

  // Fills the cells of one word. Text that has no piece gets kNoSymbol, so that no merge includes it.
  void fill_cells(Bytes word, View<uint32_t> ids, uint32_t level, Cell* cells) const;

 private:
  const Bpe& model_;
  Ranks symbols_;
  std::vector<uint32_t> symbol_of_;  // by id; kNoSymbol for a piece that does not spell its own text
};

}  // namespace tok::bpe
