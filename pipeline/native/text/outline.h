// Lifts the strings out of JSON records, so that a JSON parser need only read what is left.
#pragma once

#include "text/texts.h"

namespace tok {

// A record's shape is its JSON with "0", "1", ... for its string values, and each run of digits cut down to
// what decides whether it is legal. So a shape is valid JSON exactly if its record is, and most files have
// only a few. The grammar is not checked here.
struct Outline {
  Texts strings;                           // every string that is not a key, unescaped
  Texts shapes;                            // distinct, in order of first appearance
  Buffer<int64_t> shape_of, first_string;  // by record
};

// Empty if a span is not UTF-8, or has a string that is open, malformed or holds a lone surrogate. With
// `keys`, a string is lifted only if the string before it is one of those keys; the others are "" in the
// shape.
std::optional<Outline> outline(Bytes data, View<int64_t> starts, View<int64_t> ends, const Texts* keys);

}  // namespace tok
