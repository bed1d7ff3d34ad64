// GPT-2's alphabet, in which a byte-level vocabulary spells its pieces. A visible byte of Latin-1 stands for
// itself, and the others take the code points from 256 on.
#pragma once

#include <array>
#include <cstdint>

#include "text/texts.h"

namespace tok {

// The code point that spells each byte.
inline constexpr auto kByteAlphabet = [] {
  std::array<uint16_t, 256> codes{};
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    codes[byte] = visible ? byte : spare++;
  }
  return codes;
}();

// The byte that each code point of the alphabet stands for, or -1.
inline constexpr auto kByteOf = [] {
  std::array<int16_t, 256 + 68> table{};
  for (int16_t& byte : table) byte = -1;
  for (int byte = 0; byte < 256; ++byte) table[kByteAlphabet[byte]] = byte;
  return table;
}();

// Writes the bytes that a piece spells, or the piece itself if it has a letter from outside the alphabet.
inline uint8_t* put_spelled(Bytes piece, uint8_t* const first) {
  uint8_t* out = first;
  for (const uint8_t* at = piece.begin(); at < piece.end();) {
    const uint32_t code = next_utf8(at);
    if (code >= kByteOf.size() || kByteOf[code] < 0) return std::copy(piece.begin(), piece.end(), first);
    *out++ = kByteOf[code];
  }
  return out;
}

}  // namespace tok
