#include "wordpiece.h"

namespace tok {

WordPiece::WordPiece(const Texts& pieces, View<int64_t> ids, const std::string& prefix, uint32_t unknown_id,
                     size_t max_characters)
    : nodes_(512), unknown_id_(unknown_id), max_characters_(max_characters) {
  if (ids.size != pieces.size()) throw std::invalid_argument("pieces and ids differ in number");
  // Slot 0 is the root, and slot 1 a node with no children. A cell is (next byte, piece), and a piece's own
  // end byte sorts last.
  nodes_[0].parent = nodes_[1].parent = kNone - 1;
  std::vector<uint64_t> cells(pieces.size());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = i;
  struct Branch {
    uint32_t node, depth;
    uint64_t *first, *last;
  };
  std::vector<Branch> todo{{0, 0, cells.data(), cells.data() + cells.size()}};
  std::vector<uint8_t> labels;
  const uint8_t* const text = pieces.bytes().data;
  size_t first_free = 2, high_water = 2;
  while (!todo.empty()) {
    auto [node, depth, first, last] = todo.back();
    todo.pop_back();
    for (uint64_t* cell = first; cell < last; ++cell) {
      const uint32_t piece = *cell;
      *cell = uint64_t{text[pieces.offsets()[piece] + depth]} << 32 | piece;
    }
    std::sort(first, last);
    labels.clear();
    for (uint64_t* cell = first; cell < last; ++cell) {
      if (*cell >> 32 == Texts::kEnd)
        nodes_[node].id = ids[static_cast<uint32_t>(*cell)];
      else if (labels.empty() || labels.back() != *cell >> 32)
        labels.push_back(*cell >> 32);
    }
    if (labels.empty()) continue;

    // Only children fill the holes; families look near the end, which keeps the build linear.
    first_free = std::max<size_t>(first_free, 256);
    while (first_free < high_water && nodes_[first_free].parent != kNone) ++first_free;
    size_t base =
        std::max(first_free, labels.size() > 1 && high_water > 64 ? high_water - 64 : 0) - labels[0];
    if (nodes_.size() < high_water + 1024) nodes_.resize(high_water * 3 / 2 + 1024);
    auto taken = [&](uint8_t label) { return nodes_[base + label].parent != kNone; };
    while (std::any_of(labels.begin(), labels.end(), taken)) ++base;
    nodes_[node].base = base;
    high_water = std::max(high_water, base + labels.back() + 1);
    for (uint8_t label : labels) {
      uint64_t* end = std::find_if(first, last, [&](uint64_t cell) { return cell >> 32 != label; });
      nodes_[base + label].parent = node;
      todo.push_back({static_cast<uint32_t>(base + label), depth + 1, std::exchange(first, end), end});
    }
  }
  for (uint8_t byte : prefix) {
    const uint32_t next = child(inner_root_, byte);
    inner_root_ = next == kNone ? 1 : next;
  }
}

}  // namespace tok
