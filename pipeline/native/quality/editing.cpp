#include "quality/editing.h"

#include <numeric>

namespace tok::quality {
namespace {

struct Phrase {
  std::string_view text;
  Rule rule;
};
constexpr Phrase kPhrases[] = {{"lorem ipsum", kLoremIpsum}, {"javascript", kJavascript},
                               {"terms of use", kPolicy},    {"privacy policy", kPolicy},
                               {"cookie policy", kPolicy},   {"uses cookies", kPolicy},
                               {"use of cookies", kPolicy},  {"use cookies", kPolicy}};

bool is_in_lower_case(char lower, uint8_t byte) {
  return lower == (byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
}

// Returns a bit for each rule that has a phrase in the line, in any case. Three letters of each phrase are
// tried at 16 places at once.
uint64_t rules_of_phrases(Bytes line) {
  uint64_t rules = 0;
  const auto are_likely = [](const uint8_t* block) {
    const auto has = [&](const Phrase& phrase, size_t i) {
      return (load<Lanes>(block + i) | 0x20) == static_cast<uint8_t>(phrase.text[i]);
    };
    Truths likely = {};
#pragma GCC unroll 8
    for (const Phrase& phrase : kPhrases) likely |= has(phrase, 0) & has(phrase, 4) & has(phrase, 9);
    return likely;
  };
  for_places(line, are_likely, [&](const uint8_t* at) {
    for (const auto& [text, rule] : kPhrases)
      if (at + text.size() <= line.end() && std::equal(text.begin(), text.end(), at, is_in_lower_case))
        rules |= uint64_t{1} << rule;
  });
  return rules;
}

// Returns the size of the mark of citation that begins the text, or 0. The text begins with a bracket.
size_t citation_size(Bytes text) {
  for (const std::string_view mark : {"[edit]", "[citation needed]"})
    if (starts_with(text, mark)) return mark.size();
  const size_t end = chars_of(text).find_first_not_of("0123456789", 1);
  return end < text.size && text[end] == ']' ? end + 1 : 0;
}

uint8_t* copy_without_citations(Bytes line, uint8_t* out) {
  for (size_t at; (at = chars_of(line).find('[')) < line.size;) {
    const size_t size = citation_size(span(line.begin() + at, line.end()));
    out = std::copy_n(line.begin(), size ? at : at + 1, out);
    line = span(line.begin() + at + (size ? size : 1), line.end());
  }
  return std::copy(line.begin(), line.end(), out);
}

}  // namespace

Bytes Editor::edit(Bytes text, Trial& trial) {
  out_.truncate(0), removed_.truncate(0), bytes_cut_.fill(0);
  out_.room(text.size + Texts::kPadding);
  lorem_lines_ = curly_lines_ = sentences_ = lines_ = 0;
  for_lines(text,
            [&](Bytes line) { edit_line(span(line.begin(), std::min(line.end() + 1, text.end())), trial); });
  out_[out_.size()] = Texts::kEnd;

  Bytes edited = out_.view();
  if (trial.needs(kWhiteSpace)) {
    edited = kinds_.stripped(edited);
    bytes_cut_[kWhiteSpace] =
        text.size - edited.size - std::accumulate(bytes_cut_.begin(), bytes_cut_.end(), size_t{0});
  }
  trial.at_most(kLoremIpsum, lorem_lines_);
  trial.at_most(kCurlyBracket, curly_lines_);
  trial.at_least(kMinSentences, sentences_);
  trial.at_least(kMinLines, lines_);
  return edited;
}

// `whole` has the line's white space, and its LF if it has one.
void Editor::edit_line(Bytes whole, Trial& trial) {
  const auto keep_space = [&](const uint8_t* begin, const uint8_t* end, uint8_t* out) {
    return trial.needs(kWhiteSpace) ? out : std::copy(begin, end, out);
  };
  const Bytes line = kinds_.stripped(whole);
  uint8_t* const begin = keep_space(whole.begin(), line.begin(), out_.data() + out_.size());
  if (!line.size) return out_.advance_to(begin);

  uint8_t* end = trial.needs(kCitations) ? copy_without_citations(line, begin)
                                         : std::copy(line.begin(), line.end(), begin);
  *end = '\n';
  const Bytes edited = span(begin, end);
  const auto remove = [&](Rule rule) {
    removed_.push({line, rule});
    bytes_cut_[rule] += whole.size;
  };
  if (const auto rule = fault_of_form(line, edited, trial); rule && !kinds_.has_unspaced(line))
    return remove(*rule);

  const uint64_t phrases = rules_of_phrases(edited);
  lorem_lines_ += phrases >> kLoremIpsum & 1;
  if (trial.needs(kJavascript) && phrases >> kJavascript & 1) return remove(kJavascript);
  curly_lines_ += chars_of(edited).find('{') < edited.size;
  if (trial.needs(kPolicy) && phrases >> kPolicy & 1) return remove(kPolicy);

  if (trial.needs(kMinSentences) && sentences_ < trial.threshold(kMinSentences))
    sentences_ += count_sentences(edited);
  lines_ += kinds_.stripped(edited).size > 0;
  bytes_cut_[kCitations] += line.size - edited.size;
  const bool has_line_feed = whole[whole.size - 1] == '\n';
  out_.advance_to(trial.needs(kWhiteSpace) ? end + has_line_feed : keep_space(line.end(), whole.end(), end));
}

// Returns the first rule on a line's words or its end that it fails. Here a word is all between two spaces.
std::optional<Rule> Editor::fault_of_form(Bytes line, Bytes edited, const Trial& trial) const {
  if (trial.needs(kMaxWordLength) && has_long_word(line, trial.threshold(kMaxWordLength)))
    return kMaxWordLength;
  if (trial.needs(kEndPunctuation) && !has_end_punctuation(edited)) return kEndPunctuation;
  if (trial.needs(kMinLineWords) && has_few_words(line, trial.threshold(kMinLineWords))) return kMinLineWords;
  return std::nullopt;
}

bool Editor::has_end_punctuation(Bytes line) const {
  if (!line.size || ends_with(line, "...")) return false;
  return kinds_.before(line.end()) & kTerminal || ends_with(line, "\"") || ends_with(line, "'");
}

bool Editor::has_long_word(Bytes line, double most_characters) const {
  size_t start = 0;  // leaps from space to space, as far as no long word fits between them
  while (line.size - start > most_characters) {
    const size_t space = chars_of(line).substr(start, most_characters + 1).rfind(' ');
    if (space == std::string_view::npos) break;
    start += space + 1;
  }
  if (line.size - start <= most_characters) return false;
  size_t length = 0;
  for (const uint8_t* at = line.begin() + start; at < line.end() && length <= most_characters;)
    length = (length + 1) * !(kinds_.next(at) & kSpace);
  return length > most_characters;
}

bool Editor::has_few_words(Bytes line, double least) const {
  size_t count = 0;
  bool was_space = true;
  for (const uint8_t* at = line.begin(); at < line.end() && count < least;) {
    const bool is_space = kinds_.next(at) & kSpace;
    count += std::exchange(was_space, is_space) & !is_space;
  }
  return count < least;
}

// A sentence begins with the line, and at the first word after a terminal mark that is no punctuation.
size_t Editor::count_sentences(Bytes line) {
  const View<Word> words = words_.of(line);
  size_t count = words.size > 0;
  bool has_ended = false;
  for (const Word& word : words) {
    count += has_ended && !word.is_punctuation;
    has_ended = word.is_terminal || (has_ended && word.is_punctuation);
  }
  return count;
}

}  // namespace tok::quality
