// Normalization form C (Unicode's annex 15). Nearly all text has it already, which its quick check shows.
#include "base/blocks.h"
#include "encode/prepare/steps.h"
#include "unicode/code_table.h"
#include "unicode/tables.h"

namespace tok {
namespace {

using namespace unicode;

class Nfc : public Step {
 public:
  Nfc() {
    for (const auto& row : kCombiningClasses) table_.at(row.code) |= row.rank;
    for (const auto& row : kDecompositions) table_.at(row.code) |= kDecomposes;
    for (const auto& row : kCompositions) table_.at(row.second) |= kMayChange;
    table_.mark(kFirstHangul, kLastHangul, kDecomposes);
    table_.mark(kFirstVowel, kFirstVowel + kVowels - 1, kMayChange);
    table_.mark(kBeforeTails + 1, kBeforeTails + kTails - 1, kMayChange);
    table_.mark(kNeverComposedRanges, kMayChange);
  }

  void run(Rewriter& rewriter) const override {
    const Bytes text = rewriter.text();
    std::vector<uint32_t> codes;
    Buffer<uint8_t> composed;
    auto check = [&](const uint8_t* at) {
      if (is_stable(at)) return at + 1;
      const uint8_t* end = at;
      if (passes_quick_check(end)) return end;
      const uint8_t* const begin = at > text.begin() && !is_barrier(at[-1]) ? previous_utf8(at) : at;
      decompose_all(span(begin, end), codes);
      compose_all(codes);
      uint8_t *const first = composed.room(4 * codes.size()), *out = first;
      for (uint32_t code : codes) out = put_utf8(out, code);
      if (!std::equal(first, out, begin, end)) rewriter.replace(begin, end, span(first, out));
      return end;
    };
    with_widest_block([&](auto block_at) {
      scan_blocks(text, [&](const uint8_t* at) { return may_change(block_at(at), block_at(at + 1)); }, check);
    });
  }

 private:
  enum Trait : uint16_t { kRank = 0xFF, kMayChange = 0x100, kDecomposes = 0x200 };
  static constexpr uint32_t kFirstLead = 0x1100, kFirstVowel = 0x1161, kBeforeTails = 0x11A7;
  static constexpr uint32_t kLeads = 19, kVowels = 21, kTails = 28;

  // The first bytes of characters that are worth a look. Nothing below U+0300 changes, nor do most of Greek,
  // Cyrillic, kana, Han and Hangul.
  template <class Block>
  static uint64_t may_change(const Block& first, const Block& second) {
    const uint64_t greek = first.in(0xCE, 0xCE) & ~second.in(0x87, 0x87);
    const uint64_t kana = first.in(0xE3, 0xE3) & (second.in(0x81, 0x81) | second.in(0x83, 0x83));
    return first.in(0xCC, 0xF4) &
           ~(greek | first.in(0xCF, 0xD1) | kana | first.in(0xE4, 0xE9) | first.in(0xEB, 0xED));
  }

  uint8_t rank(uint32_t code) const { return table_[code] & kRank; }
  // Whether normalizing can start afresh here.
  bool is_stable(const uint8_t* at) const {
    return is_barrier(*at) || !(table_[code_at(at)] & (kRank | kMayChange));
  }

  // Moves `at` to the next stable character.
  bool passes_quick_check(const uint8_t*& at) const {
    bool passes = true;
    for (uint8_t last_rank = 0; !is_stable(at);) {
      const uint32_t code = next_utf8(at);
      if (table_[code] & kMayChange || rank(code) < last_rank) passes = false;
      last_rank = rank(code);
    }
    return passes;
  }

  void decompose_all(Bytes text, std::vector<uint32_t>& codes) const {
    codes.clear();
    for (const uint8_t* at = text.begin(); at < text.end();) {
      const uint32_t code = next_utf8(at);
      if (table_[code] & kDecomposes)
        decompose(code, [&](uint32_t part) { codes.push_back(part); });
      else
        codes.push_back(code);
    }
    for (auto first = codes.begin(); first != codes.end();) {
      const auto last = std::find_if(first, codes.end(), [&](uint32_t code) { return !rank(code); });
      if (last - first > 1)
        std::stable_sort(first, last, [&](uint32_t a, uint32_t b) { return rank(a) < rank(b); });
      first = last == codes.end() ? last : last + 1;
    }
  }

  void compose_all(std::vector<uint32_t>& codes) const {
    size_t kept = 0;
    uint32_t* starter = nullptr;
    for (const uint32_t code : codes) {
      const bool blocked = !starter || (starter != &codes[kept - 1] && rank(codes[kept - 1]) >= rank(code));
      if (const uint32_t composed = blocked ? 0 : compose(*starter, code)) {
        *starter = composed;
        continue;
      }
      if (!rank(code)) starter = &codes[kept];
      codes[kept++] = code;
    }
    codes.resize(kept);
  }

  // 0 if the two do not compose.
  uint32_t compose(uint32_t first, uint32_t second) const {
    if (!(table_[second] & kMayChange)) return 0;
    if (first - kFirstLead < kLeads && second - kFirstVowel < kVowels)
      return kFirstHangul + ((first - kFirstLead) * kVowels + second - kFirstVowel) * kTails;
    if (first >= kFirstHangul && first <= kLastHangul && (first - kFirstHangul) % kTails == 0)
      return second - kBeforeTails - 1 < kTails - 1 ? first + second - kBeforeTails : 0;
    const auto wanted = std::pair(first, second);
    const Composition* row = std::lower_bound(
        std::begin(kCompositions), std::end(kCompositions), wanted,
        [](const Composition& row, auto pair) { return std::pair(row.first, row.second) < pair; });
    return row != std::end(kCompositions) && std::pair(row->first, row->second) == wanted ? row->composed : 0;
  }

  CodeTable<uint16_t> table_;
};

}  // namespace

std::shared_ptr<Step> nfc() { return std::make_shared<Nfc>(); }

}  // namespace tok
