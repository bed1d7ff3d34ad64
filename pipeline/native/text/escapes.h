// The escapes of JSON strings.
#pragma once

#include <array>
#include <string_view>

#include "text/texts.h"

namespace tok {

// The value of four hex digits, or something above 0xFFFF.
inline uint32_t hex4(const uint8_t* at) {
  uint32_t value = 0;
  for (int i = 0; i < 4; ++i) {
    const uint32_t digit = at[i] - '0', letter = (at[i] | 0x20) - 'a';
    if (digit > 9 && letter > 5) return 0x10000;
    value = value << 4 | (digit <= 9 ? digit : letter + 10);
  }
  return value;
}

// What each escape of one letter stands for; 0 for any other letter.
inline constexpr auto kEscaped = [] {
  std::array<uint8_t, 256> table{};
  constexpr std::string_view letters = "\"\\/bfnrt", meanings = "\"\\/\b\f\n\r\t";
  for (size_t i = 0; i < letters.size(); ++i) table[letters[i]] = meanings[i];
  return table;
}();

// From just past a backslash to just past its escape; null for a bad one.
inline const uint8_t* unescape(const uint8_t* at, const uint8_t* end, uint8_t*& out) {
  if (at == end) return nullptr;
  if (const uint8_t plain = kEscaped[*at]) {
    *out++ = plain;
    return at + 1;
  }
  if (*at != 'u' || end - at < 5) return nullptr;
  uint32_t code = hex4(at + 1);
  at += 5;
  if (code > 0xFFFF || code >> 10 == 0x37) return nullptr;
  if (code >> 10 == 0x36) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u' || hex4(at + 2) >> 10 != 0x37) return nullptr;
    code = 0x10000 + ((code & 0x3FF) << 10 | (hex4(at + 2) & 0x3FF));
    at += 6;
  }
  out = put_utf8(out, code);
  return at;
}

}  // namespace tok
