// A double-array trie (Aoe, 1989): each step from a node to its child is one addition and one comparison.
#pragma once

#include <vector>

#include "base/pages.h"
#include "text/texts.h"

namespace tok {

class Trie {
 public:
  static constexpr uint32_t kNone = ~uint32_t{0}, kRoot = 0;
  struct Key {
    Bytes text;
    uint32_t value;
  };

  // Of equal keys, the last counts.
  explicit Trie(const std::vector<Key>& keys);

  // Calls found(value, end) for each key that opens the text behind `node`, shortest first.
  template <class Found>
  void each_prefix(uint32_t node, const uint8_t* at, const uint8_t* end, Found found) const {
    const Node* const nodes = nodes_.data();
    while (at < end) {
      const uint32_t child = nodes[node].base + *at++;
      if (nodes[child].parent != node) return;
      if (nodes[node = child].value != kNone) found(nodes[node].value, at);
    }
  }

  // The value of the longest such key, or kNone. It moves `at` past the key.
  uint32_t longest(uint32_t node, const uint8_t*& at, const uint8_t* end) const {
    uint32_t best = kNone;
    each_prefix(node, at, end, [&](uint32_t value, const uint8_t* key_end) {
      best = value;
      at = key_end;
    });
    return best;
  }

  // The parts of one step, for walks that go side by side.
  uint32_t slot_after(uint32_t node, uint8_t byte) const { return nodes_[node].base + byte; }
  bool is_child(uint32_t slot, uint32_t node) const { return nodes_[slot].parent == node; }
  uint32_t value(uint32_t node) const { return nodes_[node].value; }
  void prefetch(uint32_t slot) const { __builtin_prefetch(&nodes_[slot]); }

  // The node that `prefix` leads to; if there is none, one with no children.
  uint32_t node_of(Bytes prefix) const;
  uint32_t find(Bytes key) const { return nodes_[node_of(key)].value; }

 private:
  static constexpr uint32_t kDeadEnd = 1;
  struct Node {
    uint32_t base = 0, parent = kNone, value = kNone;
  };
  LargeVector<Node> nodes_;
};

}  // namespace tok
