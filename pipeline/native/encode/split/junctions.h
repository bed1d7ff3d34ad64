// The splitter of SentencePiece's models. It cuts between two kinds of character if no piece can span them.
//
// Their BPE takes a whole document as one word. But a vocabulary seldom merges a letter with a space, a digit
// or a punctuation mark behind it, and where it never does, the two sides can be encoded and remembered
// apart.
#pragma once

#include <array>

#include "encode/split/byte_classes.h"

namespace tok {

class Junctions {
 public:
  enum Kind { kSpace, kLetter, kDigit, kLineEnd, kOtherAscii, kWide, kKinds };

  static Kind kind_of(uint32_t code) {
    if (code == ' ') return kSpace;
    if (code == '\n' || code == '\r') return kLineEnd;
    if (code - '0' < 10) return kDigit;
    if (code >= 0x80) return kWide;
    return (code | 0x20) - 'a' < 26 ? kLetter : kOtherAscii;
  }

  // At first nothing is cut.
  void set(int left, int right, bool cut) { cut_[left][right] = cut && !(left == kWide && right == kWide); }
  bool cuts(int left, int right) const { return cut_[left][right]; }
  void cut_before_spaces() {
    for (auto& row : cut_) row[kSpace] = true;
  }

 private:
  bool cut_[kKinds][kKinds] = {};
};

class JunctionSplitter : public Splitter {
 public:
  explicit JunctionSplitter(const Junctions& junctions) {
    for (int left = 0; left < Junctions::kKinds; ++left)
      for (int right = 0; right < Junctions::kKinds; ++right)
        cut_[left][right] = junctions.cuts(left, right) ? ~uint64_t{0} : 0;
  }

  std::unique_ptr<Splitter> clone() const override { return std::make_unique<JunctionSplitter>(*this); }
  // A copy that cuts no run of letters, and leaves it the space before it, whatever the pieces are today.
  JunctionSplitter keeping_words() const {
    JunctionSplitter copy = *this;
    for (int left : {Junctions::kSpace, Junctions::kLetter, Junctions::kWide})
      for (int right : {Junctions::kLetter, Junctions::kWide}) copy.cut_[left][right] = 0;
    return copy;
  }
  void split(Bytes chunk, std::vector<Bytes>& words) override { words.push_back(chunk); }

  void cut(const uint8_t* at, bool opens_stream, size_t blocks, Cuts* cuts) const override {
    ByteClasses classes[kMostBlocks + 1];
    classify(at, opens_stream, blocks, classes);
    Masks before = masks_of(classes[0]);
    for (size_t b = 0; b < blocks; ++b) {
      const Masks here = masks_of(classes[b + 1]);
      uint64_t inner = 0;
      for (int left = 0; left < Junctions::kKinds; ++left) {
        uint64_t apart = 0;
        for (int right = 0; right < Junctions::kKinds; ++right) apart |= here[right] & cut_[left][right];
        inner |= apart & behind(here[left], before[left]);
      }
      cuts[b] = with_barriers(inner, classes[b], classes[b + 1]);
      before = here;
    }
  }

 private:
  using Masks = std::array<uint64_t, Junctions::kKinds>;

  static Masks masks_of(const ByteClasses& c) {
    const uint64_t other = ~(c.space | c.letter | c.digit | c.line_end | c.wide | c.barrier);
    return {c.space, c.letter, c.digit, c.line_end, other, c.wide};
  }

  uint64_t cut_[Junctions::kKinds][Junctions::kKinds];  // all ones or all zeros
};

}  // namespace tok
