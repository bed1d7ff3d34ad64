#include "quality/words.h"

#include "base/hash.h"

namespace tok::quality {
namespace {

constexpr char kAbbreviations[][8] = {"Mr.",  "Mrs.", "Ms.",  "Dr.",   "Prof.", "St.",  "Jr.",
                                      "Inc.", "Ltd.", "Co.",  "Corp.", "vs.",   "e.g.", "E.g.",
                                      "i.e.", "I.e.", "a.m.", "p.m.",  "Jan.",  "Feb.", "Mar.",
                                      "Apr.", "Aug.", "Sep.", "Sept.", "Oct.",  "Nov.", "Dec."};
constexpr size_t kLongestAbbreviationBytes = 5;
constexpr std::string_view kContractions[] = {"'s", "'S", "n't", "'m", "'d", "'re", "'ve", "'ll",
                                              "’s", "’S", "n’t", "’m", "’d", "’re", "’ve", "’ll"};

// Returns the first bytes of a word, up to 8, with zeros after them.
uint64_t load_start(const uint8_t* at, size_t size) {
  return load<uint64_t>(at) & ~(~uint64_t{0} << 4 * size << 4 * size);
}

// For a word of up to 16 bytes.
uint64_t hash_short(Bytes word) {
  const size_t front = std::min<size_t>(word.size, 8);
  const __uint128_t product = __uint128_t{load_start(word.data, front) ^ 0x9E3779B97F4A7C15} *
                              (load_start(word.data + 8, word.size - front) ^ 0xBF58476D1CE4E5B9);
  return (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) + word.size;
}

// For up to 16 letters of ASCII.
Word word_of_letters(Bytes letters) {
  return {hash_short(letters), uint32_t(letters.size), true, false, false};
}

// Returns how many of the next 16 bytes are letters of ASCII, up to the first that is none.
size_t count_letters(const uint8_t* at) {
  return __builtin_ctzll(~bits(between(load<Lanes>(at) | 0x20, 'a', 'z')));
}

// Returns how many dots the text begins with, if they are two or more.
size_t ellipsis_size(Bytes text) {
  return starts_with(text, "..") ? std::min(chars_of(text).find_first_not_of('.'), text.size) : 0;
}

size_t character_size(const uint8_t* at) { return *at < 0x80 ? 1 : *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4; }

bool is_among(uint8_t byte, std::string_view bytes) {
  return std::any_of(bytes.begin(), bytes.end(), [&](char other) { return other == byte; });
}

bool is_abbreviation(Bytes text) {
  if (text.size == 2) return text[0] >= 'a' && text[0] <= 'z';
  return text.size <= kLongestAbbreviationBytes &&
         std::any_of(std::begin(kAbbreviations), std::end(kAbbreviations),
                     [start = load_start(text.data, text.size)](const char* known) {
                       return load<uint64_t>(known) == start;
                     });
}

}  // namespace

uint64_t hash_word(Bytes word) {
  return word.size <= 16 ? hash_short(word) : quick_hash(word.data, word.size);
}

View<Word> Words::of(Bytes text) {
  words_.truncate(0);
  for (const uint8_t* at = text.begin(); at < text.end();) {
    const size_t letters = count_letters(at);
    if (letters && at[letters] == ' ') {  // four words in five
      words_.push(word_of_letters({at, letters}));
      at += letters + 1;
    } else if (kinds_.at(at) & kSpace) {
      at += character_size(at);
    } else {
      const uint8_t* end = at + letters;
      while (end < text.end() && !(kinds_.at(end) & kSpace))
        end += std::max(character_size(end), count_letters(end));
      split(at, end);
      at = end + (*end == ' ');
    }
  }
  return words_.view();
}

// Adds the words of what stands between two spaces.
void Words::split(const uint8_t* begin, const uint8_t* end) {
  while (const size_t size = begin < end ? prefix_size(span(begin, end)) : 0) {
    words_.push(word_of({begin, size}));
    begin += size;
  }
  suffixes_.truncate(0);
  while (const size_t size = begin < end ? suffix_size(span(begin, end)) : 0) {
    end -= size;
    suffixes_.push(word_of({end, size}));
  }
  if (begin < end) split_inside(begin, end);
  for (size_t i = suffixes_.size(); i--;) words_.push(suffixes_[i]);
}

void Words::split_inside(const uint8_t* begin, const uint8_t* end) {
  const uint8_t* at = begin + count_letters(begin);
  if (at >= end) return words_.push(word_of_letters(span(begin, end)));
  if (!is_address(span(begin, end))) {
    if (at == begin) at += character_size(at);
    while (at < end) {
      const size_t size = kinds_.at(at) & (kLetter | kDigit) ? 0 : infix_size(at, end, kinds_.before(at));
      if (size) {
        if (begin < at) words_.push(word_of(span(begin, at)));
        words_.push(word_of({at, size}));
        begin = at += size;
      } else {
        at += character_size(at);
      }
    }
  }
  if (begin < end) words_.push(word_of(span(begin, end)));
}

size_t Words::prefix_size(Bytes text) const {
  const uint16_t first = kinds_.at(text.data);
  if (first & (kLetter | kDigit)) return 0;
  if (first & (kEdge | kSymbol) || is_among(text[0], "%=$") || starts_with(text, "§"))
    return character_size(text.data);
  if (text[0] == '+') return text.size == 1 || !(kinds_.at(text.data + 1) & kDigit);
  return ellipsis_size(text);
}

size_t Words::suffix_size(Bytes text) const {
  const uint8_t* const last = previous_utf8(text.end());
  const uint16_t kind = kinds_.at(last);
  if (kind & (kEdge | kSymbol)) return text.end() - last;
  if (last == text.begin()) return 0;
  if (kind & kLetter) {
    if (text.begin() + count_letters(text.data) >= text.end()) return 0;
    for (const std::string_view contraction : kContractions)
      if (text.size > contraction.size() && ends_with(text, contraction)) return contraction.size();
    return 0;
  }
  const uint16_t before = kinds_.before(last);
  if (*last != '.') return before & kDigit && is_among(*last, "+%$");
  if (last[-1] == '.') return text.size - (chars_of(text).find_last_not_of('.') + 1);
  if (before & (kLower | kDigit | kEdge) || is_among(last[-1], "%+-")) return !is_abbreviation(text);
  const uint8_t* const second_last = previous_utf8(last);
  return before & kUpper && second_last > text.begin() && kinds_.before(second_last) & kUpper;
}

size_t Words::infix_size(const uint8_t* at, const uint8_t* end, uint16_t before) const {
  const Bytes rest = span(at, end);
  if (kinds_.at(at) & kSymbol || starts_with(rest, "…")) return character_size(at);
  if (const size_t dots = ellipsis_size(rest)) return dots;
  const size_t size = starts_with(rest, "---") ? 3 : starts_with(rest, "--") ? 2 : character_size(at);
  const uint16_t after = size < rest.size ? kinds_.at(at + size) : 0;
  if (before & kDigit && is_among(*at, "+-*^") && rest.size > 1 &&
      (kinds_.at(at + 1) & kDigit || at[1] == '-'))
    return 1;
  if (*at == '.') return before & (kLower | kQuote) && after & (kUpper | kQuote);
  if (*at == ',') return before & kLetter && after & kLetter;
  const bool joins = is_among(*at, "-~:<>=/") || starts_with(rest, "–") || starts_with(rest, "—");
  return joins && before & (kLetter | kDigit) && after & kLetter ? size : 0;
}

// Tells whether the text is a URL, an email address or a file's name: after any scheme, a name that ends in
// a dot and two or more small letters, and then nothing, a port or a path.
bool Words::is_address(Bytes text) const {
  const auto name_end = [&](const uint8_t* at) {
    while (at < text.end() && *at < 128 && (kinds_.of(*at) & (kLetter | kDigit) || is_among(*at, ".-_@")))
      ++at;
    return at;
  };
  const uint8_t *begin = text.begin(), *end = name_end(begin);
  if (starts_with(span(end, text.end()), "://")) end = name_end(begin = end + 3);
  if (end < text.end() && !is_among(*end, "/?#:")) return false;
  const uint8_t* ending = end;
  while (ending > begin && kinds_.of(ending[-1]) & kLower) --ending;
  return end - ending >= 2 && ending - begin >= 2 && ending[-1] == '.' && ending[-2] != '.';
}

Word Words::word_of(Bytes text) const {
  uint16_t any = 0, all = 0xFFFF;
  uint32_t length = 0;
  for (const uint8_t* at = text.begin(); at < text.end(); ++length) {
    const uint16_t kind = kinds_.next(at);
    any |= kind, all &= kind;
  }
  return {hash_word(text), length, bool(any & kLetter), bool(all & kPunctuation),
          length == 1 && all & kTerminal};
}

}  // namespace tok::quality
