// Runs of words that documents share with the items that are to be excluded.
#pragma once

#include "text/texts.h"

namespace tok {

// An item of `longest` words or more gives every run of that length. A shorter one is one run, down to
// `shortest`.
struct RunLengths {
  size_t shortest, longest;
};

struct Runs {
  Buffer<uint64_t> hashes;
  Buffer<uint64_t> openings;  // the hash of each one's first `shortest` words
  Buffer<int64_t> items;
  size_t without_letters = 0;  // so many more were left out, since a row of numbers is no evidence
};
Runs runs_of(const Texts& items, RunLengths lengths);

// A Bloom filter of openings, which spares nearly every place in a document any search. `cells` is a power of
// two.
void add_openings(View<uint64_t> openings, uint64_t* filter, size_t cells);

// Each run that a document has, once. They are in order of the documents, and then of the hashes.
struct FoundRuns {
  Buffer<int64_t> documents, runs;  // the latter are indices in `sorted_hashes`
};
FoundRuns find_runs(const Texts& texts, RunLengths lengths, View<uint64_t> filter,
                    View<uint64_t> sorted_hashes);

}  // namespace tok
