// The exact stage: each function tries its expression's alternatives in their order.
#include "encode/split/pattern.h"
#include "unicode/classes.h"

namespace tok {
namespace {

using namespace unicode;

// Each function returns the end of its match at `at`, or null.
class Matcher {
 public:
  Matcher(const Pattern& pattern, const uint8_t* end) : pattern_(pattern), end_(end) {}

  const uint8_t* gpt2(const uint8_t* at) const {
    if (const uint8_t* found = contraction(at)) return found;
    const uint8_t* const body = *at == ' ' ? at + 1 : at;
    const uint16_t kind = class_at(body);
    if (kind & kLetter) return skip(body, kLetter);
    if (kind & kNumber) return skip(body, kNumber);
    if (kind & kRest) return skip(body, kRest);
    return spaces(at, skip(at, kSpace));
  }

  const uint8_t* llama3(const uint8_t* at) const {
    if (const uint8_t* found = contraction(at)) return found;
    const uint16_t letters = pattern_.marks ? kLetter | kMark : kLetter;
    const uint8_t* next = at;
    const uint16_t first = classes_.next(next);
    if (first & letters || (!(first & (kLineEnd | kNumber)) && class_at(next) & letters))
      return skip(next, letters);
    if (first & kNumber) return digits(at);
    if (const uint8_t* found = punctuation(at, kRest & ~letters)) return skip(found, kLineEnd);
    return lines_or_spaces(at);
  }

  const uint8_t* o200k(const uint8_t* at) const {
    const uint8_t* next = at;
    const uint16_t first = classes_.next(next);
    if (first & kNumber) return digits(at);
    const bool leads = !(first & (kLineEnd | kLetter));
    const uint8_t* found = leads ? ending_in_lower(next) : nullptr;
    if (!found) found = ending_in_lower(at);
    if (!found && leads) found = all_upper(next);
    if (!found) found = all_upper(at);
    if (found) {
      const uint8_t* const suffixed = contraction(found);
      return suffixed ? suffixed : found;
    }
    if (!(found = punctuation(at, kRest))) return lines_or_spaces(at);
    while (found < end_ && (*found == '\r' || *found == '\n' || *found == '/')) ++found;
    return found;
  }

  // This expression does not match everything. What lies between its matches is a word too.
  const uint8_t* deepseek(const uint8_t* at) const {
    if (const uint8_t* found = deepseek_match(at)) return found;
    do next_utf8(at);
    while (at < end_ && !deepseek_match(at));
    return at;
  }

 private:
  static constexpr uint16_t kRest = kMark | kSymbol | kOther;  // [^\s\p{L}\p{N}]
  static constexpr uint16_t kUp = kUpper | kCaseless | kMark, kLow = kLower | kCaseless | kMark;

  uint16_t class_at(const uint8_t* at) const { return at < end_ ? classes_.at(at) : 0; }
  const uint8_t* skip(const uint8_t* at, uint16_t wanted) const { return classes_.skip(at, end_, wanted); }

  const uint8_t* contraction(const uint8_t* at) const {
    using Contractions = Pattern::Contractions;
    if (end_ - at < 2 || *at != '\'' || pattern_.contractions == Contractions::kNone) return nullptr;
    const uint8_t fold = pattern_.contractions == Contractions::kLower ? 0 : 0x20;
    const uint8_t first = at[1] | fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return at + 2;
    if (end_ - at < 3) return nullptr;
    const uint8_t second = at[2] | fold;
    if (((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l')) return at + 3;
    return pattern_.contractions == Contractions::kFolded && at[1] == 0xC5 && at[2] == 0xBF ? at + 3
                                                                                            : nullptr;
  }

  const uint8_t* digits(const uint8_t* at) const {
    if (!pattern_.digits) return skip(at, kNumber);
    for (size_t count = 0; count < pattern_.digits && class_at(at) & kNumber; ++count) next_utf8(at);
    return at;
  }

  // A run of `wanted`, perhaps after a space.
  const uint8_t* punctuation(const uint8_t* at, uint16_t wanted) const {
    const uint8_t* const body = *at == ' ' ? at + 1 : at;
    return class_at(body) & wanted ? skip(body, wanted) : nullptr;
  }

  // \s+(?!\S)|\s+, which leaves a run's last character to the word that follows.
  const uint8_t* spaces(const uint8_t* at, const uint8_t* run_end) const {
    const uint8_t* const last = previous_utf8(run_end);
    return run_end == end_ || last == at ? run_end : last;
  }

  // \s*[\r\n]+, or else as above.
  const uint8_t* lines_or_spaces(const uint8_t* at) const {
    const uint8_t* const run_end = skip(at, kSpace);
    for (const uint8_t* line_end = run_end; line_end > at; --line_end)
      if (line_end[-1] == '\n' || line_end[-1] == '\r') return line_end;
    return spaces(at, run_end);
  }

  // Up* Low+. Characters without case are in both, so the first may have to give one back.
  const uint8_t* ending_in_lower(const uint8_t* at) const {
    const uint8_t* found = nullptr;
    for (const uint8_t* next = at; at < end_; at = next) {
      const uint16_t kind = classes_.next(next);
      if (kind & kLower) return skip(next, kLow);
      if (!(kind & kUp)) break;
      if (kind & kLow) found = next;
    }
    return found;
  }

  // Up+ Low*, which is tried only where the above has failed, so that no Low follows.
  const uint8_t* all_upper(const uint8_t* at) const { return class_at(at) & kUp ? skip(at, kUp) : nullptr; }

  const uint8_t* deepseek_match(const uint8_t* at) const {
    auto is_ascii_letter = [&](const uint8_t* p) {
      return p < end_ && *p < 0x80 && classes_.at(p) & kLetter;
    };
    const uint8_t* next = at;
    const uint16_t first = classes_.next(next), letters = kLetter | kMark;
    if (*at < 0x80 && first & kSymbol && is_ascii_letter(next)) {
      while (is_ascii_letter(next)) ++next;
      return next;
    }
    if (first & letters || (!(first & (kLineEnd | kSymbol)) && class_at(next) & letters))
      return skip(next, letters);
    if (const uint8_t* found = punctuation(at, kSymbol)) return skip(found, kLineEnd);
    return first & kSpace ? lines_or_spaces(at) : nullptr;
  }

  const Pattern& pattern_;
  const uint8_t* const end_;
  const Classes& classes_ = Classes::shared();
};

// Returns use(next), where next(at) is the end of the word that starts at `at`.
template <class Use>
auto with_matcher(const Pattern& pattern, const uint8_t* end, Use use) {
  const Matcher matcher(pattern, end);
  switch (pattern.family) {
    case Pattern::Family::kGpt2:
      return use([&](const uint8_t* at) { return matcher.gpt2(at); });
    case Pattern::Family::kLlama3:
      return use([&](const uint8_t* at) { return matcher.llama3(at); });
    case Pattern::Family::kO200k:
      return use([&](const uint8_t* at) { return matcher.o200k(at); });
    default:
      return use([&](const uint8_t* at) { return matcher.deepseek(at); });
  }
}

}  // namespace

const uint8_t* word_end(const Pattern& pattern, const uint8_t* at, const uint8_t* end) {
  return with_matcher(pattern, end, [&](auto next) { return next(at); });
}

__attribute__((flatten)) void PatternSplitter::split(Bytes chunk, std::vector<Bytes>& words) {
  with_matcher(pattern_, chunk.end(), [&](auto next) {
    for (const uint8_t *at = chunk.begin(), *end; at < chunk.end(); at = end) {
      end = next(at);
      Bytes& word = words.emplace_back();
      word.data = at;
      word.size = end - at;
    }
  });
}

}  // namespace tok
