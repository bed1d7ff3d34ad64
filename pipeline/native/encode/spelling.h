// Small loops over ids: counting one, and writing them all as text.
#pragma once

#include <stdexcept>

#include "text/texts.h"

namespace tok {

template <class Id>
size_t count(View<Id> ids, Id wanted) {
  size_t total = 0;
  for (const Id *at = ids.begin(), *stop; at < ids.end(); at = stop) {
    Id found = 0;  // as narrow as the ids, so that it fills as many lanes
    stop = at + std::min<size_t>(ids.end() - at, 1 << 15);
    for (const Id* id = at; id != stop; ++id) found += *id == wanted;
    total += found;
  }
  return total;
}

// A line for each document, with spellings[id] for each id and spaces between.
template <class Id>
Buffer<uint8_t> spell(const Texts& spellings, View<Id> ids, View<int64_t> offsets) {
  const uint8_t* const pool = spellings.bytes().data;
  const View<int64_t> starts = spellings.offsets();
  Buffer<uint8_t> lines;
  lines.room(ids.size * 6 + offsets.size);
  for (size_t d = 0; d + 1 < offsets.size; ++d) {
    if (offsets[d] < 0 || offsets[d] > offsets[d + 1] || static_cast<size_t>(offsets[d + 1]) > ids.size)
      throw std::out_of_range("an offset lies outside the ids");
    const Id *id = ids.data + offsets[d], *const end = ids.data + offsets[d + 1];
    if (id == end) lines.push(' ');
    while (id < end) {
      const Id* const stop = std::min(end - id, ptrdiff_t{256}) + id;
      uint8_t* out = lines.room(256 * 16);
      for (; id < stop; ++id) {
        if (*id + size_t{1} >= starts.size) throw std::out_of_range("an id has no spelling");
        const size_t size = starts[*id + 1] - starts[*id];
        if (size <= 16) {
          std::memcpy(out, pool + starts[*id], 16);
        } else {
          lines.advance_to(out);
          std::memcpy(out = lines.room(size + 256 * 16), pool + starts[*id], size);
        }
        (out += size)[-1] = ' ';
      }
      lines.advance_to(out);
    }
    lines[lines.size() - 1] = '\n';
  }
  return lines;
}

}  // namespace tok
