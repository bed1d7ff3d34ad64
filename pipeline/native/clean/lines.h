// The lines of documents: a hash of each, by which they are counted, and the documents without some of them.
//
// A line ends at LF. Blank ones, which hold only ASCII white space, are not among the lines here.
#pragma once

#include "text/texts.h"

namespace tok {

// Of each line without the white space around it. The lowest bit is set unless its document had it before.
Buffer<uint64_t> line_hashes(const Texts& texts, uint64_t key);

struct WithoutLines {
  Texts texts;
  Texts removed;               // each line that went, without the white space around it
  Buffer<int64_t> gone, left;  // how many lines of each document went, and how many stay
};
// `goes` has a byte for each line. Where lines go between two that stay, the longest of their gaps stays.
WithoutLines without_lines(const Texts& texts, Bytes goes);

}  // namespace tok
