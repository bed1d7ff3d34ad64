#include "quality/judging.h"

#include <stdexcept>

#include "quality/editing.h"
#include "quality/repeats.h"

namespace tok::quality {
namespace {

constexpr size_t kShortLineCharacters = 30;
constexpr char kStopWords[][24] = {"the", "be", "to", "of", "and", "that", "have", "with"};  // with padding

size_t count_of(Bytes text, std::string_view part) {
  size_t count = 0;
  const uint8_t* next = text.begin();
  const auto have_both_ends = [&](const uint8_t* at) {
    return (load<Lanes>(at) == uint8_t(part.front())) &
           (load<Lanes>(at + part.size() - 1) == uint8_t(part.back()));
  };
  for_places(text, have_both_ends, [&](const uint8_t* at) {
    if (at >= next && starts_with(span(at, text.end()), part)) ++count, next = at + part.size();
  });
  return count;
}

size_t count_stop_words(View<Word> words, double enough) {
  size_t count = 0;
  for (const char* stop_word : kStopWords) {
    if (count >= enough) break;
    const uint64_t hash = hash_word(bytes_of(stop_word));
    count += std::any_of(words.begin(), words.end(), [&](const Word& word) { return word.hash == hash; });
  }
  return count;
}

// One thread's room for measuring documents.
class Measures {
 public:
  void judge_as_gopher(Bytes text, Trial& trial);
  void judge_as_fineweb(Bytes text, Trial& trial);

 private:
  Bytes without_crlf(Bytes text);
  void judge_words(Bytes text, View<Word> words, Trial& trial) const;

  const Kinds& kinds_ = Kinds::shared();
  Words words_;
  Repeats repeats_;
  Buffer<uint8_t> copy_;
  Buffer<Bytes> lines_;
};

// Returns the text with LF for each CRLF.
Bytes Measures::without_crlf(Bytes text) {
  if (chars_of(text).find('\r') >= text.size) return text;
  uint8_t* out = copy_.room(text.size + Texts::kPadding);
  for (size_t i = 0; i < text.size; ++i)
    if (text[i] != '\r' || i + 1 == text.size || text[i + 1] != '\n') *out++ = text[i];
  *out = Texts::kEnd;
  return span(copy_.data(), out);
}

void Measures::judge_as_gopher(Bytes text, Trial& trial) {
  text = without_crlf(text);
  const size_t length = length_of(text);
  repeats_.judge_lines(text, length, trial);
  if (!trial.needs_any(kMaxTop2gram, kMinStopWords)) return;
  const View<Word> words = words_.of(text);
  repeats_.judge_ngrams(words, length, trial);
  if (trial.needs_any(kMinWords, kMinStopWords)) judge_words(text, words, trial);
}

void Measures::judge_words(Bytes text, View<Word> words, Trial& trial) const {
  size_t proper = 0, characters = 0, lettered = 0;  // a proper word is no punctuation
  for (const Word& word : words) {
    proper += !word.is_punctuation;
    characters += word.length * !word.is_punctuation;
    lettered += word.has_letter;
  }
  trial.at_least(kMinWords, proper);
  trial.at_most(kMaxWords, proper);
  trial.at_least(kMinMeanWordLength, characters, proper);
  trial.at_most(kMaxMeanWordLength, characters, proper);
  trial.at_most(kMaxHashes, count_of(text, "#"), words.size);
  trial.at_most(kMaxEllipses, count_of(text, "...") + count_of(text, "…"), words.size);

  size_t lines = 0, bullets = 0, ellipses = 0;
  for_lines(text, [&](Bytes whole) {
    const Bytes line = kinds_.stripped(whole);
    ++lines;
    bullets += starts_with(line, "•") || starts_with(line, "-");
    ellipses += ends_with(line, "...") || ends_with(line, "…");
  });
  trial.at_most(kMaxBulletLines, bullets, lines);
  trial.at_most(kMaxEllipsisLines, ellipses, lines);
  trial.at_least(kMinLetterWords, lettered, words.size);
  if (trial.needs(kMinStopWords))
    trial.at_least(kMinStopWords, count_stop_words(words, trial.threshold(kMinStopWords)));
}

void Measures::judge_as_fineweb(Bytes text, Trial& trial) {
  text = without_crlf(text);
  lines_.truncate(0);
  size_t punctuated = 0, short_lines = 0;
  for_lines(text, [&](Bytes line) {
    const Bytes stripped = kinds_.stripped(line);
    if (!stripped.size) return;
    lines_.push(line);
    punctuated += bool(kinds_.before(stripped.end()) & kTerminal);
    short_lines += line.size <= 4 * kShortLineCharacters && length_of(line) <= kShortLineCharacters;
  });
  trial.at_least(kMinPunctuatedLines, punctuated, lines_.size());
  trial.at_most(kMaxShortLines, short_lines, lines_.size());
  const size_t breaks = count_of(text, "\n");
  if (const size_t copied = repeats_.copies_among(lines_.view()).characters)
    trial.at_most(kMaxDuplicateChars, copied, length_of(text) - breaks);
  if (!trial.needs(kMaxLineBreaks)) return;

  size_t words = 0;  // counted only until there are enough to pass
  for (const Bytes line : lines_.view()) {
    words += words_.of(line).size;
    if (double(breaks) / words <= trial.threshold(kMaxLineBreaks)) return;
  }
  trial.at_most(kMaxLineBreaks, breaks, words);
}

}  // namespace

Judged judge(const Texts& texts, View<double> thresholds, View<uint64_t> rules) {
  if (thresholds.size != kRuleCount || rules.size != texts.size())
    throw std::invalid_argument("the arrays do not match");
  const bool may_edit = std::any_of(rules.begin(), rules.end(), [&](uint64_t own) {
    return Trial(thresholds, own).needs_any(kWhiteSpace, kPolicy);
  });
  Judged judged;
  for (int rule = 0; rule < kRuleCount; ++rule) judged.bytes_cut.push(0);
  Texts::Builder kept(may_edit ? texts.bytes().size : 0), removed(0);
  Measures measures;
  Editor editor;
  for (size_t i = 0; i < texts.size(); ++i) {
    Bytes text = texts[i];
    if (text.size > INT32_MAX) throw std::length_error("the rules of quality take documents of up to 2 GB");
    Trial trial(thresholds, rules[i]);
    if (trial.needs_any(kMaxDuplicateParagraphs, kMinStopWords)) measures.judge_as_gopher(text, trial);
    const bool is_edited = trial.needs_any(kWhiteSpace, kMinLines);
    if (is_edited) text = editor.edit(text, trial);
    if (trial.needs_any(kMinPunctuatedLines, kMaxLineBreaks)) measures.judge_as_fineweb(text, trial);

    const bool passed = trial.failed() < 0;
    uint64_t acted = passed ? 0 : uint64_t{1} << trial.failed();
    if (is_edited) {
      for (int rule = kWhiteSpace; rule <= kPolicy; ++rule) {
        acted |= uint64_t{editor.bytes_cut()[rule] > 0} << rule;
        if (passed) judged.bytes_cut[rule] += editor.bytes_cut()[rule];
      }
      if (passed)
        for (const auto& [line, rule] : editor.removed()) removed.add(line), judged.removed_by.push(rule);
    }
    judged.failed.push(trial.failed());
    judged.values.push(trial.value());
    judged.acted.push(acted);
    if (may_edit) kept.add({text.data, passed ? text.size : 0});
  }
  if (may_edit) judged.texts = kept.finish();
  judged.removed_lines = removed.finish();
  return judged;
}

}  // namespace tok::quality
