// Merging one pair in a stretch of its places, and sorting those places by the tokens that stand beside them.
//
// Every pair that a merge makes or unmakes has one of those neighbours in it. So they are gathered in an
// array by symbol, with no hash table. Each thread has a Merger, and a stretch that shares no cell with
// another's.
#pragma once

#include "learn/bpe/cells.h"

namespace tok::bpe {

// The places at which one symbol stands beside the merged pair.
struct Gathering {
  int64_t saving = 0;
  uint32_t count = 0;
  uint32_t next = 0;  // the index at which its next place is listed; 0 if it gets no list
};

// The tokens on one side of the merged pairs.
struct Neighbours {
  struct Meeting {
    Cell other;
    uint32_t place;  // of the merged pair
  };

  Buffer<Meeting> meetings;
  Buffer<uint32_t> symbols;           // those that were met
  std::vector<Gathering> gatherings;  // by symbol
};

enum Side { kBefore, kAfter };

class alignas(128) Merger {
 public:
  // Makes `symbol`, which is the latest, of the pair at each of the places that still holds it.
  void merge(Cell* cells, Pair pair, uint32_t symbol, View<Place> places);

  // In place of a merge, gathers the tokens that stand after one of the first `symbols` symbols.
  void meet_after(View<Neighbours::Meeting> meetings, size_t symbols);

  // Between the two calls, the caller takes each gathering's saving and count, and sets its `next`.
  Neighbours& neighbours(Side side) { return sides_[side]; }

  // Writes the lists of the new pairs' places. `lengths` has each symbol's.
  void list_places(Place* lists, const uint16_t* lengths);

 private:
  Neighbours sides_[2];
};

}  // namespace tok::bpe
