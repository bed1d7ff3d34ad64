// SentencePiece's table of replacements: a size, a double-array trie of that many bytes, and the
// replacements, each ended by a zero.
//
// `tokenizers` does not take the longest match, as SentencePiece does. A grapheme of under six bytes is
// replaced whole by the shortest key that opens it. Only otherwise are its characters looked up, one by one.
#include <optional>
#include <stdexcept>

#include "encode/prepare/steps.h"
#include "unicode/graphemes.h"

namespace tok {
namespace {

class Precompiled : public Step {
 public:
  explicit Precompiled(Bytes charsmap) {
    const size_t trie_bytes = charsmap.size >= 4 ? load<uint32_t>(charsmap.data) : 0;
    if (trie_bytes < 4 || trie_bytes > charsmap.size - 4)
      throw std::invalid_argument("its precompiled_charsmap is cut");
    units_.resize(trie_bytes / 4);
    std::memcpy(units_.data(), charsmap.data + 4, 4 * units_.size());
    const Bytes values = span(charsmap.data + 4 + 4 * units_.size(), charsmap.end());
    if (!is_utf8(values)) throw std::invalid_argument("its precompiled_charsmap is not UTF-8");
    values_.assign(values.begin(), values.end());
    for (uint32_t code = 0; code < 0x10000; ++code) {
      uint8_t bytes[4];
      if (find(span(bytes, put_utf8(bytes, code)))) is_key_[code >> 6] |= uint64_t{1} << (code & 63);
    }
    changes_printable_ascii_ = is_key_[0] >> 32 || is_key_[1] << 1;
  }

  void run(Rewriter& rewriter) const override {
    for_each_stretch(rewriter.text(), [&](const uint8_t* begin, const uint8_t* end) {
      for (const uint8_t* at = skip_plain(begin); at < end; at = skip_plain(at))
        at = visit(begin, at, end, rewriter);
    });
  }

 private:
  static constexpr ptrdiff_t kLongGrapheme = 6;

  // Past printable ASCII, but for a last character that something may join. A barrier stops it.
  const uint8_t* skip_plain(const uint8_t* at) const {
    if (changes_printable_ascii_ || *at >= 0x80) return at;
    for (const uint8_t* const first = at;; at += 16) {
      if (const uint64_t others = bits(~between(load<Lanes>(at), ' ', '~'))) {
        at += __builtin_ctzll(others);
        return at > first && *at >= 0x80 ? at - 1 : at;
      }
    }
  }

  // Deals with the character at `at`, and returns where to go on.
  const uint8_t* visit(const uint8_t* begin, const uint8_t* at, const uint8_t* end,
                       Rewriter& rewriter) const {
    const uint8_t* next = at;
    const uint32_t code = next_utf8(next);
    if (next < end && graphemes_.may_open_short(code, code_at(next))) {
      const uint8_t* const last = short_grapheme_end(begin, at, end);
      if (const auto found = last ? find(span(at, last)) : std::nullopt) {
        rewriter.replace(at, last, *found);
        return last;
      }
    }
    if (code > 0xFFFF || is_key_[code >> 6] >> (code & 63) & 1)
      if (const auto found = find(span(at, next))) rewriter.replace(at, next, *found);
    return next;
  }

  // Null unless a short grapheme starts at `at`.
  const uint8_t* short_grapheme_end(const uint8_t* begin, const uint8_t* at, const uint8_t* end) const {
    const uint8_t* last = at;
    do next_utf8(last);
    while (last - at < kLongGrapheme && last < end && !graphemes_.starts_at(begin, last));
    return last - at < kLongGrapheme && graphemes_.starts_at(begin, at) ? last : nullptr;
  }

  // The replacement of the shortest key that opens `text`.
  std::optional<Bytes> find(Bytes text) const {
    auto offset = [](uint32_t unit) { return unit >> 10 << ((unit & 0x200) >> 6); };
    uint32_t node = offset(units_[0]);
    for (uint8_t byte : text) {
      node ^= byte;
      if (!byte || node >= units_.size() || (units_[node] & 0x800000FF) != byte) break;
      const bool is_key = units_[node] & 0x100;
      node ^= offset(units_[node]);
      if (!is_key || node >= units_.size()) continue;
      const size_t start = units_[node] & 0x7FFFFFFF;
      if (start > values_.size() || (values_[start] & 0xC0) == 0x80) break;
      return bytes_of(values_.c_str() + start);
    }
    return std::nullopt;
  }

  std::vector<uint32_t> units_;
  std::string values_;
  uint64_t is_key_[0x10000 / 64] = {};  // by code point
  bool changes_printable_ascii_;
  unicode::Graphemes graphemes_;
};

}  // namespace

std::shared_ptr<Step> precompiled(Bytes charsmap) { return std::make_shared<Precompiled>(charsmap); }

}  // namespace tok
