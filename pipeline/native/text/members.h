// Picks members out of JSON objects, where each is a single value or a flat list, such as words and their
// tags.
#pragma once

#include <vector>

#include "text/texts.h"

namespace tok {

// What all the records have under one key.
struct Member {
  Texts items;              // strings unescaped; numbers, true, false and null as they are spelled
  Buffer<int64_t> lengths;  // by record; a single value counts 1
  size_t strings, lists;    // how many of the items are strings, and how many of the records have a list
};

struct Members {
  std::vector<Member> wanted;  // by key
  Texts other_keys;            // distinct
};

// Empty unless each span is a JSON object in UTF-8 that has each key once, with no object or nested list as
// its value. A lone surrogate and very deep nesting are refused too.
std::optional<Members> pick_members(Bytes data, View<int64_t> starts, View<int64_t> ends, const Texts& keys);

}  // namespace tok
