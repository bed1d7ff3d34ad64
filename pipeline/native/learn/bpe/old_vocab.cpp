#include "learn/bpe/old_vocab.h"

#include <numeric>

#include "learn/bpe/learner.h"

namespace tok::bpe {
namespace {

uint8_t* put_with_spaces(Bytes piece, uint8_t* out) {
  for (const uint8_t* at = piece.begin(); at < piece.end();) {
    const uint32_t code = next_utf8(at);
    out = put_utf8(out, code == kMetaspaceCode ? ' ' : code);
  }
  return out;
}

}  // namespace

OldVocab::OldVocab(const Bpe& model) : model_(model), symbol_of_(model.pieces().id_limit(), kNoSymbol) {
  const Pieces& pieces = model.pieces();
  std::vector<uint32_t> by_id(pieces.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::stable_sort(by_id.begin(), by_id.end(),
                   [&](size_t a, size_t b) { return pieces.id(a) < pieces.id(b); });
  Buffer<uint8_t> text;
  for (uint32_t index : by_id) {
    const Bytes piece = pieces[index];
    uint8_t* const first = text.room(piece.size);
    const Bytes spelled =
        span(first, (model.settings().byte_level ? put_spelled : put_with_spaces)(piece, first));
    if (spelled.size && spelled.size <= kLongestPiece) symbol_of_[pieces.id(index)] = symbols_.add(spelled);
  }
  for (uint32_t id : model.fallback_ids())
    if (id != kNoId) symbol_of_[id] = kNoSymbol;
  if (model.settings().unknown_id != kNoId) symbol_of_[model.settings().unknown_id] = kNoSymbol;
}

void OldVocab::fill_cells(Bytes word, View<uint32_t> ids, uint32_t level, Cell* cells) const {
  std::fill_n(cells, word.size, Cell(level, kNoSymbol));
  cells[word.size] = {0, kNoSymbol};
  const uint8_t* at = word.begin();
  for (uint32_t id : ids) {
    const uint32_t symbol = symbol_of_[id];
    if (symbol == kNoSymbol) continue;
    const Bytes token = symbols_[symbol];
    at = std::find(at, word.end(), token[0]);
    // A token may span a character that the model dropped. The rest of such a word teaches nothing.
    if (size_t(word.end() - at) < token.size || !std::equal(token.begin(), token.end(), at)) return;
    Cell* const first = cells + (at - word.begin());
    first[0] = first[token.size - 1] = {level, symbol};
    at += token.size;
  }
}

}  // namespace tok::bpe
