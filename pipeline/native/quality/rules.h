// The rules of quality, and how one document fares under them. docs/quality.md says what each measures.
#pragma once

#include "base/buffer.h"

namespace tok::quality {

// In the order in which they apply, which is also that of RULES in steps/quality/rules.py.
enum Rule {
  kMaxDuplicateParagraphs,
  kMaxDuplicateParagraphChars,
  kMaxDuplicateLines,
  kMaxDuplicateLineChars,
  kMaxTop2gram,                            // and 3 and 4
  kMaxDuplicate5grams = kMaxTop2gram + 3,  // and 6 to 10
  kMinWords = kMaxDuplicate5grams + 6,
  kMaxWords,
  kMinMeanWordLength,
  kMaxMeanWordLength,
  kMaxHashes,
  kMaxEllipses,
  kMaxBulletLines,
  kMaxEllipsisLines,
  kMinLetterWords,
  kMinStopWords,
  kWhiteSpace,
  kMaxWordLength,
  kCitations,
  kEndPunctuation,
  kMinLineWords,
  kJavascript,
  kPolicy,
  kLoremIpsum,
  kCurlyBracket,
  kMinSentences,
  kMinLines,
  kMinPunctuatedLines,
  kMaxShortLines,
  kMaxDuplicateChars,
  kMaxLineBreaks,
  kRuleCount,
};

// Holds one document to the rules that are on for it, and remembers the first that it fails.
class Trial {
 public:
  // `rules` has a bit for each rule that is on.
  Trial(View<double> thresholds, uint64_t rules) : thresholds_(thresholds), rules_(rules) {}

  // Both are false once a rule has failed, so that nothing more is measured.
  bool needs(int rule) const { return rules_ >> rule & 1; }
  bool needs_any(int first, int last) const {
    return rules_ & ((uint64_t{2} << last) - (uint64_t{1} << first));
  }

  double threshold(int rule) const { return thresholds_[rule]; }
  // A share of nothing passes.
  void at_most(int rule, size_t count, size_t whole = 1) {
    if (needs(rule) && whole && double(count) / whole > threshold(rule)) fail(rule, double(count) / whole);
  }
  void at_least(int rule, size_t count, size_t whole = 1) {
    if (needs(rule) && whole && double(count) / whole < threshold(rule)) fail(rule, double(count) / whole);
  }

  int failed() const { return failed_; }  // -1 if none
  double value() const { return value_; }

 private:
  void fail(int rule, double value) { failed_ = rule, value_ = value, rules_ = 0; }

  View<double> thresholds_;
  uint64_t rules_;
  int failed_ = -1;
  double value_ = 0;
};

}  // namespace tok::quality
