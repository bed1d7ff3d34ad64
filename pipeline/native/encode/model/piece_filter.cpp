#include "encode/model/piece_filter.h"

#include "text/byte_alphabet.h"

namespace tok {

PieceFilter::PieceFilter(const Pieces& pieces) : cells_(pieces.size() / 3 + 1) {
  // By the last byte of a character in UTF-8, and the low bits of the byte before it if that belongs to it.
  uint8_t byte_of[8][256] = {};
  for (size_t byte = 0; byte < 256; ++byte) {
    const uint32_t code = kByteAlphabet[byte];
    if (code < 0x80)
      byte_of[0][code] = byte;
    else
      byte_of[code >> 6][0x80 | (code & 0x3F)] = byte;
  }
  // A piece with a character from outside the alphabet gives nonsense, but no word is that piece.
  for (size_t index = 0; index < pieces.size(); ++index) {
    uint64_t first = 0, last = 0;
    size_t size = 0, row = 0;
    for (const uint8_t spelled : pieces[index]) {
      const uint64_t if_lead = -uint64_t{spelled >= 0xC0};
      const uint64_t shifted = last >> 8 | uint64_t{byte_of[row][spelled]} << 56;
      last = (last & if_lead) | (shifted & ~if_lead);
      size += !if_lead;
      first = size <= 8 ? last : first;
      row = spelled & 7 & if_lead;
    }
    const uint64_t hash = hash_of_ends(first, last, size);
    cells_[cell_of(hash)] |= marks_of(hash);
  }
}

}  // namespace tok
