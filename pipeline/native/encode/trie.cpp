#include "encode/trie.h"

namespace tok {
namespace {

constexpr uint64_t kKeyEnds = 256;  // a label that sorts after every byte

// The keys that pass through a node, as cells of (next label, index of the key).
struct Branch {
  uint32_t node, depth;
  uint64_t *first, *last;
};

}  // namespace

Trie::Trie(const std::vector<Key>& keys) {
  size_t bytes = 0;
  for (const Key& key : keys) bytes += key.text.size;
  nodes_.reserve(bytes + 2048);  // untouched pages cost nothing
  nodes_.resize(512);
  nodes_[kRoot].parent = nodes_[kDeadEnd].parent = kNone - 1;
  std::vector<uint64_t> cells(keys.size());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = i;
  std::vector<Branch> todo{{kRoot, 0, cells.data(), cells.data() + cells.size()}};
  std::vector<uint8_t> labels;
  size_t first_free = 256, high_water = 2;
  while (!todo.empty()) {
    auto [node, depth, first, last] = todo.back();
    todo.pop_back();
    for (uint64_t* cell = first; cell < last; ++cell) {
      const uint32_t index = *cell;
      const Bytes text = keys[index].text;
      *cell = (depth < text.size ? text[depth] : kKeyEnds) << 32 | index;
    }
    std::sort(first, last);
    labels.clear();
    for (uint64_t* cell = first; cell < last; ++cell) {
      if (*cell >> 32 == kKeyEnds)
        nodes_[node].value = keys[static_cast<uint32_t>(*cell)].value;
      else if (labels.empty() || labels.back() != *cell >> 32)
        labels.push_back(*cell >> 32);
    }
    if (labels.empty()) continue;

    // Only children fill the holes; families look near the end, which keeps the build linear.
    while (first_free < high_water && nodes_[first_free].parent != kNone) ++first_free;
    const size_t near_end = labels.size() > 1 && high_water > 64 ? high_water - 64 : 0;
    size_t base = std::max(first_free, near_end) - labels[0];
    if (nodes_.size() < high_water + 1024) nodes_.resize(high_water + 2048);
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
}

uint32_t Trie::node_of(Bytes prefix) const {
  uint32_t node = kRoot;
  for (uint8_t byte : prefix) {
    const uint32_t child = nodes_[node].base + byte;
    if (nodes_[child].parent != node) return kDeadEnd;
    node = child;
  }
  return node;
}

}  // namespace tok
