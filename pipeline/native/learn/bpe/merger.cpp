#include "learn/bpe/merger.h"

namespace tok::bpe {
namespace {

using Meeting = Neighbours::Meeting;

// Adds the meetings that have been written behind the earlier ones, up to `end`.
void gather(Neighbours& side, const Meeting* end) {
  const Meeting* meeting = side.meetings.view().end();
  Gathering* const gatherings = side.gatherings.data();
  uint32_t* symbol = side.symbols.room(end - meeting + 1);
  for (; meeting < end; ++meeting) {
    const Cell other = meeting->other;
    Gathering& gathering = gatherings[*symbol = other.symbol()];
    symbol += !gathering.count++;
    gathering.saving += other.weight();
  }
  side.symbols.advance_to(symbol);
  side.meetings.advance_to(end);
}

template <Side kSide>
void list_side(Neighbours& side, Place* lists, const uint16_t* lengths) {
  Gathering* const gatherings = side.gatherings.data();
  for (const auto [other, place] : side.meetings.view())
    if (uint32_t& next = gatherings[other.symbol()].next)
      lists[next++] = Place(kSide == kBefore ? place - lengths[other.symbol()] : place);
  for (uint32_t symbol : side.symbols.view()) gatherings[symbol] = {};
  side.meetings.truncate(0);
  side.symbols.truncate(0);
}

}  // namespace

void Merger::merge(Cell* cells, Pair pair, uint32_t symbol, View<Place> places) {
  constexpr size_t kTogether = 64;  // their cells stay in the nearest cache from one loop to the next
  for (Neighbours& side : sides_) side.gatherings.resize(symbol + 1);
  for (size_t first = 0; first < places.size; first += kTogether) {
    Place current[kTogether];
    const uint32_t count = keep_current(cells, pair, &places[first], std::min(kTogether, places.size - first),
                                        places.end(), current);
    Meeting *before = sides_[kBefore].meetings.room(count), *after = sides_[kAfter].meetings.room(count);
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t at = current[i].cell;
      Cell* const cell = &cells[at];
      if (cell->symbol() != pair.left) continue;  // the place before overlapped it
      const uint32_t level = cell->level(), previous = cell[-1].symbol(), next = cell[pair.length].symbol();
      cell[pair.left_length] = {level, kNoSymbol};
      cell[0] = cell[pair.length - 1] = {level, symbol};
      *before = {{level, previous}, at};
      before += previous != kNoSymbol;
      *after = {{level, next}, at};
      after += next != kNoSymbol;
    }
    gather(sides_[kBefore], before);
    gather(sides_[kAfter], after);
  }
}

void Merger::meet_after(View<Meeting> meetings, size_t symbols) {
  Neighbours& side = sides_[kAfter];
  side.gatherings.resize(symbols);
  gather(side, std::copy(meetings.begin(), meetings.end(), side.meetings.room(meetings.size)));
}

void Merger::list_places(Place* lists, const uint16_t* lengths) {
  list_side<kBefore>(sides_[kBefore], lists, lengths);
  list_side<kAfter>(sides_[kAfter], lists, lengths);
}

}  // namespace tok::bpe
