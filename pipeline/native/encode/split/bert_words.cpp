#include "encode/split/bert_words.h"

#include "base/blocks.h"
#include "unicode/tables.h"

namespace tok {
namespace {

using namespace unicode;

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

}  // namespace

BertSplitter::BertSplitter(Normalizer normalizer) : normalizer_(normalizer) {
  traits_.mark(kSpaceRanges, kSpace);
  traits_.mark(kPunctuationRanges, kPunctuation);
  if (normalizer.clean_text) traits_.mark(kDeletedRanges, kDeleted);
  if (normalizer.handle_chinese_chars) traits_.mark(kChineseRanges, kChinese);
  if (normalizer.strip_accents) {
    traits_.mark(kFirstHangul, kLastHangul, kDecomposes);
    for (const auto& row : kDecompositions) traits_.at(row.code) |= kDecomposes;
    for (const auto& row : kCombiningClasses) traits_.at(row.code) |= kCombines;
    traits_.mark(kAccentRanges, kAccent);
  }
  if (normalizer.lowercase)
    for (const auto& row : kLowerCases) traits_.at(row.code) |= kUpper;
  for (uint32_t c = 0; c < 128; ++c) {
    if (traits_[c] == kUpper)
      plain_ascii_[c] = c | 0x20;
    else
      plain_ascii_[c] = traits_[c] ? 0 : c;
  }
}

void BertSplitter::cut(const uint8_t* at, bool opens_stream, size_t blocks, Cuts* cuts) const {
  with_widest_block([=, splits_chinese = normalizer_.handle_chinese_chars](auto block_at) {
    uint64_t in_word = 0, in_chinese = 0;  // what a block carries into the next
    for (ptrdiff_t b = opens_stream ? 0 : -1; b < static_cast<ptrdiff_t>(blocks); ++b) {
      __builtin_prefetch(at + 64 * b + kReadAheadBytes);
      const auto block = block_at(at + 64 * b);
      const uint64_t space = block.in(' ', ' ') | block.in('\t', '\n') | block.in('\r', '\r');
      uint64_t solo = block.in('!', '~') & ~(block.in('a', 'z') | block.in('A', 'Z') | block.in('0', '9'));
      uint64_t chinese = 0;  // the first bytes of U+4E00 to U+9FFF
      if (block.in(0xE4, 0xFF)) {
        solo |= block.in(kSeam, kEnd);
        if (splits_chinese)
          chinese = block.in(0xE5, 0xE9) | (block.in(0xE4, 0xE4) & block_at(at + 64 * b + 1).in(0xB8, 0xBF));
      }
      const uint64_t word = ~(space | solo);
      const uint64_t breaks = ~(word & (word << 1 | in_word)) | chinese | chinese << 3 | in_chinese;
      in_word = word >> 63;
      in_chinese = chinese >> 61;
      cuts[std::max<ptrdiff_t>(b, 0)] = {breaks & ~space, breaks};
    }
  });
}

void BertSplitter::run(Bytes text, bool splitting) {
  splitting_ = splitting;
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
    const uint8_t kind = traits_[code];
    if (!kind && marks_.empty()) {
      out_.advance_to(put_utf8(out_.room(4), code));
      ++characters_;
    } else if (kind & kChinese) {
      order(' ');
      decompose(code);
      order(' ');
    } else if (!(kind & kDeleted)) {
      decompose(code);
    }
  }
  flush_marks();
  end_word();
  out_.room(Texts::kPadding);
}

void BertSplitter::decompose(uint32_t code) {
  if (traits_[code] & kDecomposes)
    unicode::decompose(code, [&](uint32_t part) { order(part); });
  else
    order(code);
}

// NFD sorts each run of combining marks. Accents then vanish, but one of class 0 still ends the run.
void BertSplitter::order(uint32_t code) {
  const uint8_t kind = traits_[code];
  if (!(kind & kCombines)) flush_marks();
  if (kind & kAccent) return;
  if (kind & kCombines)
    marks_.emplace_back(row_of(kCombiningClasses, code).rank, code);
  else
    lower(code);
}

void BertSplitter::flush_marks() {
  if (marks_.empty()) return;
  std::stable_sort(marks_.begin(), marks_.end(), [](auto a, auto b) { return a.first < b.first; });
  for (auto mark : marks_) lower(mark.second);
  marks_.clear();
}

void BertSplitter::lower(uint32_t code) {
  if (!(traits_[code] & kUpper)) return place(code);
  const Mapping& row = row_of(kLowerCases, code);
  for (uint32_t part : {row.a, row.b, row.c, row.d})
    if (part) place(part);
}

void BertSplitter::place(uint32_t code) {
  const uint8_t kind = traits_[code];
  if (!splitting_)
    return out_.advance_to(put_utf8(out_.room(4), kind & kSpace && normalizer_.clean_text ? ' ' : code));
  if (kind & (kSpace | kPunctuation)) end_word();
  if (kind & kSpace) return;
  out_.advance_to(put_utf8(out_.room(4), code));
  ++characters_;
  if (kind & kPunctuation) end_word();
}

void BertSplitter::end_word() {
  if (characters_) words_.push_back({word_start_, out_.size() - word_start_, characters_});
  word_start_ = out_.size();
  characters_ = 0;
}

}  // namespace tok
