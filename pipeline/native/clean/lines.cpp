#include "clean/lines.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "base/hash.h"

namespace tok {
namespace {

bool is_space(uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Calls visit(line, content) for each line. `line` lacks its CR LF or LF, and `content` all outer white
// space.
template <class Visit>
void each_line(Bytes text, Visit visit) {
  for (const uint8_t* start = text.begin(); start < text.end();) {
    const auto* found = static_cast<const uint8_t*>(std::memchr(start, '\n', text.end() - start));
    const uint8_t* end = found ? found : text.end();
    const uint8_t *first = std::find_if_not(start, end, is_space), *last = end;
    if (first != end) {
      while (is_space(last[-1])) --last;
      visit(span(start, end - (end[-1] == '\r')), span(first, last));
    }
    start = end + 1;
  }
}

// Sets the lowest bit of the first of each run of equal hashes. `slots` is only there to be reused.
void mark_firsts(uint64_t* hashes, size_t count, std::vector<uint64_t>& slots) {
  size_t size = 4;
  while (size < 2 * count) size *= 2;
  slots.assign(size, 0);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t marked = hashes[i] | 1;
    size_t slot = marked >> 1 & (size - 1);
    while (slots[slot] && slots[slot] != marked) slot = (slot + 1) & (size - 1);
    hashes[i] = slots[slot] ? marked - 1 : marked;
    slots[slot] = marked;
  }
}

uint8_t* put(Bytes text, uint8_t* out) { return std::copy(text.begin(), text.end(), out); }

}  // namespace

Buffer<uint64_t> line_hashes(const Texts& texts, uint64_t key) {
  Buffer<uint64_t> hashes;
  std::vector<uint64_t> slots;
  for (size_t document = 0; document < texts.size(); ++document) {
    const size_t first = hashes.size();
    each_line(texts[document],
              [&](Bytes, Bytes content) { hashes.push(hash_bytes(key, content.data, content.size)); });
    mark_firsts(hashes.data() + first, hashes.size() - first, slots);
  }
  return hashes;
}

WithoutLines without_lines(const Texts& texts, Bytes goes) {
  Texts::Builder edited(texts.bytes().size), removed(0);
  Buffer<int64_t> gone, left;
  size_t number = 0;
  for (size_t document = 0; document < texts.size(); ++document) {
    const Bytes text = texts[document];
    uint8_t* out = edited.room(text.size);
    const uint8_t* read_to = text.begin();
    Bytes longest_gap;
    int64_t went = 0, stayed = 0;
    each_line(text, [&](Bytes line, Bytes content) {
      if (number == goes.size) throw std::invalid_argument("there are more lines than flags");
      const Bytes gap = span(read_to, line.begin());
      if (!went && !stayed) out = put(gap, out);
      if (stayed && gap.size > longest_gap.size) longest_gap = gap;
      if (goes[number++]) {
        removed.add(content);
        ++went;
      } else {
        out = put(line, put(std::exchange(longest_gap, {}), out));
        ++stayed;
      }
      read_to = line.end();
    });
    edited.end_at(put(span(read_to, text.end()), out));
    gone.push(went);
    left.push(stayed);
  }
  if (number != goes.size) throw std::invalid_argument("there are more flags than lines");
  return {*edited.finish(), *removed.finish(), std::move(gone), std::move(left)};
}

}  // namespace tok
