#include "unicode/classes.h"

#include "unicode/tables.h"

namespace tok::unicode {

const Classes& Classes::shared() {
  static const Classes classes;
  return classes;
}

Classes::Classes() {
  table_.mark(kUpperRanges, kUpper | kOther);
  table_.mark(kLowerRanges, kLower | kOther);
  table_.mark(kCaselessRanges, kCaseless | kOther);
  table_.mark(kMarkRanges, kMark | kOther);
  table_.mark(kNumberRanges, kNumber | kOther);
  table_.mark(kSymbolRanges, kSymbol | kOther);
  table_.mark(kSpaceRanges, kBlank | kOther);
  table_.at('\n') = table_.at('\r') = kLineEnd | kOther;
  table_.mark(kNumericRanges, kNumeric);
  table_.mark(kWordRanges, kWord);
  table_.mark(0x3040, 0x30FF, kCjk);
  table_.mark(0x4E00, 0x9FA5, kCjk);
}

}  // namespace tok::unicode
