#include "quality/characters.h"

#include "unicode/tables.h"

namespace tok::quality {
namespace {

// Thai, Lao, Tibetan and Myanmar; Ethiopic; Khmer; kana; and the Han characters
constexpr unicode::Range kUnspacedRanges[] = {{0x0E00, 0x109F}, {0x1200, 0x139F},  {0x1780, 0x17FF},
                                              {0x3040, 0x30FF}, {0x3400, 0x9FFF},  {0xF900, 0xFAFF},
                                              {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF}};
constexpr uint8_t kLeastUnspacedLead = 0xE0;

}  // namespace

const Kinds& Kinds::shared() {
  static const Kinds kinds;
  return kinds;
}

Kinds::Kinds() {
  const auto mark = [&](std::u32string_view codes, uint16_t kinds) {
    for (const char32_t code : codes) table_.at(code) |= kinds;
  };
  table_.mark(unicode::kSymbolRanges, kSymbol);
  for (const unicode::Range& range : unicode::kPunctuationRanges)
    for (uint32_t code = range.first; code <= range.last; ++code)
      table_.at(code) = code < 128 ? kPunctuation : 0;
  table_.mark(unicode::kUpperRanges, kUpper);
  table_.mark(unicode::kLowerRanges, kLower);
  table_.mark(unicode::kCaselessRanges, kLetter);
  table_.mark('0', '9', kDigit);
  table_.mark(unicode::kSpaceRanges, kSpace);
  table_.mark(kUnspacedRanges, kUnspaced);
  mark(U".!?。！？؟۔।", kPunctuation | kTerminal);
  mark(U"!?。！？؟۔।,:;()[]{}<>_#*&…–—¿¡·、，：；", kPunctuation | kEdge);
  mark(U"'\"`´‘’‚“”„«»「」『』（）【】《》", kPunctuation | kEdge | kQuote);
  for (uint32_t code = 0; code < 128; ++code) ascii_[code] = table_[code];
}

Bytes Kinds::stripped(Bytes text) const {
  const uint8_t *begin = text.begin(), *end = text.end();
  while (begin < end && at(begin) & kSpace) next(begin);
  while (begin < end && before(end) & kSpace) end = previous_utf8(end);
  return span(begin, end);
}

bool Kinds::has_unspaced(Bytes text) const {
  bool found = false;
  for_places(
      text, [](const uint8_t* block) { return between(load<Lanes>(block), kLeastUnspacedLead, 0xF4); },
      [&](const uint8_t* lead) { found = found || at(lead) & kUnspaced; });
  return found;
}

}  // namespace tok::quality
