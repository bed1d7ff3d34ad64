// BPE: a word becomes a symbol for each character, and the merges join them.
//
// In a byte-level vocabulary the characters are bytes, which its pieces spell with GPT-2's alphabet. In
// SentencePiece's kind they are code points, and a space in the word is a "▁" in the pieces.
#pragma once

#include <memory>

#include "encode/model/merges.h"
#include "encode/model/model.h"
#include "encode/model/piece_filter.h"
#include "encode/split/junctions.h"
#include "text/byte_alphabet.h"
#include "unicode/code_table.h"

namespace tok {

struct BpeSettings {
  bool byte_level, ignore_merges, byte_fallback, fuse_unknown;
  uint32_t unknown_id;  // or kNoId, and then a character without a piece is dropped
};

class Bpe : public Model {
 public:
  // `merges` is that value of the file: strings of two pieces, or pairs.
  Bpe(std::shared_ptr<const Pieces> pieces, Bytes merges, BpeSettings settings);

  void encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                  Workspace& workspace) const override;

  // Where a word of SentencePiece's kind can be cut with no change to its ids.
  Junctions junctions() const { return junctions_; }

  const Pieces& pieces() const { return *pieces_; }
  const BpeSettings& settings() const { return settings_; }
  const std::vector<uint32_t>& fallback_ids() const { return fallback_; }  // by byte, or kNoId

 private:
  Junctions find_junctions(const std::vector<Merges::Merge>& merges) const;
  struct Buffers;
  void find_whole_words(View<Bytes> words, Buffers& buffers) const;
  void add_symbols(Bytes word, Buffer<uint32_t>& ids) const;
  bool add_fallback(uint32_t code, Buffer<uint32_t>& ids) const;
  bool has_symbol(uint32_t code) const { return symbols_[code]; }

  // The next character, as the pieces spell it.
  uint32_t next_code(const uint8_t*& at) const {
    if (settings_.byte_level) return kByteAlphabet[*at++];
    const uint32_t code = next_utf8(at);
    return code == ' ' ? kMetaspaceCode : code;
  }

  std::shared_ptr<const Pieces> pieces_;
  BpeSettings settings_;
  uint8_t spelled_[256][2];               // kByteAlphabet in UTF-8
  unicode::CodeTable<uint32_t> symbols_;  // one more than the id of each piece of one character
  uint32_t byte_symbols_[256];            // the same by byte, in a byte-level vocabulary
  std::vector<uint32_t> fallback_;
  PieceFilter filter_;  // for ignore_merges
  Junctions junctions_;
  std::unique_ptr<Merges> merges_;
};

}  // namespace tok
