// GPT-2's alphabet, in which a byte-level vocabulary spells its pieces. A visible byte of Latin-1 stands for
// itself, and the others take the code points from 256 on.
#pragma once

#include <array>
#include <cstdint>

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

}  // namespace tok
