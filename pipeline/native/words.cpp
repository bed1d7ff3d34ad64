#include "words.h"

namespace tok {
namespace {

struct Range {
  uint32_t first, last;
};
struct Mapping {
  uint32_t code, a, b, c, d;  // up to four characters, then zeros
};
struct Combining {
  uint32_t code;
  uint8_t rank;
};
#include "unicode_tables.inc"

enum Trait : uint8_t {
  kDeleted = 1,
  kSpace = 2,
  kPunctuation = 4,
  kChinese = 8,
  kDecomposes = 16,
  kCombines = 32,
  kAccent = 64,
  kUpper = 128,
};

constexpr uint32_t kFirstHangul = 0xAC00, kLastHangul = 0xD7A3;

template <class Row, size_t N>
const Row& row_of(const Row (&table)[N], uint32_t code) {
  return *std::lower_bound(table, table + N, code, [](const Row& row, uint32_t c) { return row.code < c; });
}

}  // namespace

WordSplitter::WordSplitter(Normalizer normalizer) : normalizer_(normalizer), page_of_(0x1100), pages_(256) {
  auto mark = [&](Range range, Trait trait) {
    for (uint32_t code = range.first; code <= range.last; ++code) {
      uint16_t& page = page_of_[code >> 8];
      if (!page) {
        page = pages_.size() >> 8;
        pages_.resize(pages_.size() + 256);
      }
      pages_[page << 8 | (code & 0xFF)] |= trait;
    }
  };
  for (Range range : kSpaceRanges) mark(range, kSpace);
  for (Range range : kPunctuationRanges) mark(range, kPunctuation);
  if (normalizer.clean_text)
    for (Range range : kDeletedRanges) mark(range, kDeleted);
  if (normalizer.handle_chinese_chars)
    for (Range range : kChineseRanges) mark(range, kChinese);
  if (normalizer.strip_accents) {
    mark({kFirstHangul, kLastHangul}, kDecomposes);
    for (const auto& row : kDecompositions) mark({row.code, row.code}, kDecomposes);
    for (const auto& row : kCombiningClasses) mark({row.code, row.code}, kCombines);
    for (Range range : kAccentRanges) mark(range, kAccent);
  }
  if (normalizer.lowercase)
    for (const auto& row : kLowerCases) mark({row.code, row.code}, kUpper);
  for (uint32_t c = 0; c < 128; ++c) plain_ascii_[c] = traits(c) == kUpper ? c | 0x20 : traits(c) ? 0 : c;
}

void WordSplitter::split(Bytes text) {
  out_.truncate(0);
  words_.clear();
  word_start_ = characters_ = 0;
  for (const uint8_t* at = text.begin(); at < text.end();) {
    if (*at < 0x80 && plain_ascii_[*at] && marks_.empty()) {
      uint8_t *const first = out_.room(text.end() - at), *out = first;
      while (at < text.end() && *at < 0x80 && plain_ascii_[*at]) *out++ = plain_ascii_[*at++];
      characters_ += out - first;
      out_.advance_to(out);
      continue;
    }
    const uint32_t code = next_utf8(at);
    const uint8_t kind = traits(code);
    if (!kind && marks_.empty()) {
      out_.advance_to(put_utf8(out_.room(4), code));
      ++characters_;
    } else if (kind & kChinese) {
      order(' '), decompose(code), order(' ');
    } else if (!(kind & kDeleted)) {
      decompose(code);
    }
  }
  flush_marks();
  end_word();
}

void WordSplitter::decompose(uint32_t code) {
  if (!(traits(code) & kDecomposes)) return order(code);
  if (code >= kFirstHangul && code <= kLastHangul) {
    const uint32_t index = code - kFirstHangul;
    order(0x1100 + index / 588), order(0x1161 + index % 588 / 28);
    if (index % 28) order(0x11A7 + index % 28);
    return;
  }
  const Mapping& row = row_of(kDecompositions, code);
  for (uint32_t part : {row.a, row.b, row.c, row.d})
    if (part) order(part);
}

// NFD sorts each run of combining marks. Accents then vanish, but one of class 0 still ends the run.
void WordSplitter::order(uint32_t code) {
  const uint8_t kind = traits(code);
  if (!(kind & kCombines)) flush_marks();
  if (kind & kAccent) return;
  if (kind & kCombines)
    marks_.emplace_back(row_of(kCombiningClasses, code).rank, code);
  else
    lower(code);
}

void WordSplitter::flush_marks() {
  if (marks_.empty()) return;
  std::stable_sort(marks_.begin(), marks_.end(), [](auto a, auto b) { return a.first < b.first; });
  for (auto mark : marks_) lower(mark.second);
  marks_.clear();
}

void WordSplitter::lower(uint32_t code) {
  if (!(traits(code) & kUpper)) return place(code);
  const Mapping& row = row_of(kLowerCases, code);
  for (uint32_t part : {row.a, row.b, row.c, row.d})
    if (part) place(part);
}

void WordSplitter::place(uint32_t code) {
  const uint8_t kind = traits(code);
  if (kind & (kSpace | kPunctuation)) end_word();
  if (kind & kSpace) return;
  out_.advance_to(put_utf8(out_.room(4), code));
  ++characters_;
  if (kind & kPunctuation) end_word();
}

void WordSplitter::end_word() {
  if (characters_) words_.push_back({word_start_, out_.size() - word_start_, characters_});
  word_start_ = out_.size();
  characters_ = 0;
}

}  // namespace tok
