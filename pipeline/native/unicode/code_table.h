// A value for every code point, in pages of 256. Pages that were never written share one of zeros.
#pragma once

#include <vector>

#include "base/buffer.h"

namespace tok::unicode {

template <class T>
class CodeTable {
 public:
  T operator[](uint32_t code) const { return pages_[page_of_[code >> 8] << 8 | (code & 0xFF)]; }

  T& at(uint32_t code) {
    uint16_t& page = page_of_[code >> 8];
    if (!page) {
      page = pages_.size() >> 8;
      pages_.resize(pages_.size() + 256);
    }
    return pages_[page << 8 | (code & 0xFF)];
  }
  void mark(uint32_t first, uint32_t last, T bits) {
    for (uint32_t code = first; code <= last; ++code) at(code) |= bits;
  }
  template <class Ranges>
  void mark(const Ranges& ranges, T bits) {
    for (const auto& range : ranges) mark(range.first, range.last, bits);
  }

 private:
  std::vector<uint16_t> page_of_ = std::vector<uint16_t>(0x1100);
  std::vector<T> pages_ = std::vector<T>(256);
};

}  // namespace tok::unicode
