#include "encode/prepare/added_tokens.h"

#include <stdexcept>

#include "unicode/classes.h"

namespace tok {
namespace {

using unicode::Classes;

std::vector<Trie::Key> keys_of(const std::vector<AddedToken>& tokens) {
  std::vector<Trie::Key> keys;
  // Backwards, since of two tokens that normalize alike the first counts.
  for (uint32_t index = tokens.size(); index--;) {
    if (tokens[index].content.empty()) throw std::invalid_argument("an added token is empty");
    keys.push_back({bytes_of(tokens[index].content), index});
  }
  return keys;
}

bool has_class(const uint8_t* at, uint16_t wanted) {
  return !is_barrier(*at) && Classes::shared().at(at) & wanted;
}

bool has_class_before(const uint8_t* begin, const uint8_t* at, uint16_t wanted) {
  return at > begin && has_class(previous_utf8(at), wanted);
}

bool lies_within(View<int64_t> pairs, int64_t start, int64_t end) {
  const int64_t* const after = std::upper_bound(pairs.begin(), pairs.end(), start);
  return (after - pairs.begin()) % 2 == 1 && end <= *after;
}

}  // namespace

AddedTokens::AddedTokens(std::vector<AddedToken> tokens)
    : tokens_(std::move(tokens)), trie_(keys_of(tokens_)) {
  std::vector<Opening> openings;
  for (const AddedToken& token : tokens_) {
    const Bytes text = bytes_of(token.content);
    const Opening opening = text.size > 1 ? Opening{text[0], text[1], text[1]} : Opening{text[0], 0, 255};
    const auto known = std::find_if(openings.begin(), openings.end(),
                                    [&](Opening other) { return other.first == opening.first; });
    if (known == openings.end())
      openings.push_back(opening);
    else
      *known = {opening.first, std::min(known->low, opening.low), std::max(known->high, opening.high)};
  }
  for (const auto [first, low, high] : openings)
    tests_.push_back({Lanes{} + first, Lanes{} + low, Lanes{} + static_cast<uint8_t>(high - low)});
}

inline uint64_t AddedTokens::may_start(const uint8_t* block) const {
  if (tests_.size() > kMostOpenings)
    return mark_block(block, [](const uint8_t* at) { return ~between(load<Lanes>(at), 0x80, 0xBF); });
  uint64_t found = 0;
  for (const Test& test : tests_) {
    auto is_first = [&](const uint8_t* at) { return load<Lanes>(at) == test.first; };
    if (!bits(is_first(block) | is_first(block + 16) | is_first(block + 32) | is_first(block + 48))) continue;
    found |= mark_block(block, [&](const uint8_t* at) {
      return is_first(at) & (load<Lanes>(at + 1) - test.low <= test.range);
    });
  }
  return found;
}

std::shared_ptr<Step> AddedTokens::trusting(View<int64_t> trusted) const {
  struct Trusting : Step {
    Trusting(const AddedTokens& tokens, View<int64_t> trusted)
        : tokens(tokens), trusted(trusted.begin(), trusted.end()) {}
    void run(Rewriter& rewriter) const override { tokens.run(rewriter, {trusted.data(), trusted.size()}); }
    const AddedTokens& tokens;
    std::vector<int64_t> trusted;
  };
  if (trusted.size % 2 || !std::is_sorted(trusted.begin(), trusted.end()))
    throw std::invalid_argument("the ranges are not sorted pairs");
  return std::make_shared<Trusting>(*this, trusted);
}

void AddedTokens::run(Rewriter& rewriter, View<int64_t> trusted) const {
  const Bytes text = rewriter.text();
  const uint32_t* earlier = rewriter.input().added.begin();
  const bool has_earlier = rewriter.input().added.size;
  auto marked = [&](const uint8_t* block) {
    if (!has_earlier) return may_start(block);
    return may_start(block) | mark_block(block, [](const uint8_t* at) { return load<Lanes>(at) == kAdded; });
  };
  scan_blocks(text, marked, [&](const uint8_t* at) {
    if (*at == kAdded) {
      rewriter.added().push(*earlier++);
      return at + 1;
    }
    const uint8_t* end = at;
    const uint32_t index = trie_.longest(Trie::kRoot, end, text.end());
    if (index == Trie::kNone) return at + 1;
    const AddedToken& token = tokens_[index];
    if (token.stays_text && !lies_within(trusted, at - text.begin(), end - text.begin())) return end;
    if (token.single_word &&
        (has_class_before(text.begin(), at, unicode::kWord) || has_class(end, unicode::kWord)))
      return end;
    const uint8_t *from = at, *to = end;
    while (token.lstrip && has_class_before(rewriter.kept(), from, unicode::kSpace))
      from = previous_utf8(from);
    while (token.rstrip && has_class(to, unicode::kSpace)) next_utf8(to);
    // A token of white space may lie within what the one before it stripped.
    if (token.lstrip && to <= rewriter.kept()) return end;
    rewriter.replace(from, to, kAdded);
    rewriter.added().push(token.id);
    return end;
  });
}

std::vector<size_t> AddedTokens::find_documents(const Texts& texts) const {
  const Bytes text = texts.bytes();
  const View<int64_t> offsets = texts.offsets();
  std::vector<size_t> documents;
  scan_blocks(
      text, [&](const uint8_t* at) { return may_start(at); },
      [&](const uint8_t* at) {
        const uint8_t* end = at;
        if (trie_.longest(Trie::kRoot, end, text.end()) == Trie::kNone) return at + 1;
        const int64_t* const next = std::upper_bound(offsets.begin(), offsets.end(), at - text.begin());
        documents.push_back(next - offsets.begin() - 1);
        return text.begin() + *next;
      });
  return documents;
}

}  // namespace tok
