// A block of documents under the rules of Gopher, C4 and FineWeb, in that order. A document is measured only
// until it fails, and FineWeb's rules see it as C4's have edited it.
#pragma once

#include "text/texts.h"

namespace tok::quality {

struct Judged {
  // For each document:
  Buffer<int8_t> failed;       // the first rule, or -1
  Buffer<double> values;       // what that rule measured
  Buffer<uint64_t> acted;      // a bit for that rule, and for each that edited it, even if it then failed
  std::optional<Texts> texts;  // empty where it failed. There are none if no document has a rule that edits.
  // Of the documents that pass:
  Buffer<int64_t> bytes_cut;  // by each rule
  std::optional<Texts> removed_lines;
  Buffer<int8_t> removed_by;  // the rule, for each of those
};

// `thresholds` has one for each rule. `rules` has, for each document, a bit for each rule that is on.
Judged judge(const Texts& texts, View<double> thresholds, View<uint64_t> rules);

}  // namespace tok::quality
