// What happens to text before it is split: added tokens, normalizers, and the edits of pre-tokenizers.
//
// Each step is one pass over a whole block. It skips 64 bytes at a time to the few places that concern it,
// and copies the block only if it changes something.
#pragma once

#include <memory>
#include <vector>

#include "encode/stream.h"

namespace tok {

// Where a step writes. Edits come in the order of the text.
class Rewriter {
 public:
  void start(Stream input) {
    input_ = input;
    kept_ = input.text.begin();
    text_.truncate(0);
    added_.truncate(0);
    changed_ = false;
  }

  Stream input() const { return input_; }
  Bytes text() const { return input_.text; }
  const uint8_t* kept() const { return kept_; }  // where the last edit ended
  Buffer<uint32_t>& added() {
    return added_;
  }  // a step that inserts kAdded lists the ids of all, old and new

  void replace(const uint8_t* from, const uint8_t* to, Bytes with) {
    keep_until(from);
    text_.append(with.data, with.size);
    kept_ = to;
  }
  void replace(const uint8_t* from, const uint8_t* to, uint8_t with) {
    keep_until(from);
    text_.push(with);
    kept_ = to;
  }

  bool changed() const { return changed_; }
  // Only after a change.
  Stream finish() {
    keep_until(input_.text.end());
    std::memset(text_.room(Texts::kPadding), ' ', Texts::kPadding);
    if (!added_.size()) added_.append(input_.added.data, input_.added.size);
    return {text_.view(), added_.view()};
  }

 private:
  void keep_until(const uint8_t* at) {
    if (!std::exchange(changed_, true))
      text_.room(input_.text.size + input_.text.size / 16 + Texts::kPadding);
    if (at <= kept_) return;
    const size_t size = at - kept_;
    uint8_t* const out = text_.room(size + 64);
    if (size <= 64)
      std::memcpy(out, kept_, 64);  // no call, and no branch on the size
    else
      std::memcpy(out, kept_, size);
    text_.advance_to(out + size);
  }

  Stream input_;
  const uint8_t* kept_ = nullptr;
  Buffer<uint8_t> text_;
  Buffer<uint32_t> added_;
  bool changed_ = false;
};

// Immutable, and shared by all threads.
class Step {
 public:
  virtual ~Step() = default;
  virtual void run(Rewriter& rewriter) const = 0;
};
using Steps = std::vector<std::shared_ptr<Step>>;

// Runs steps between two buffers of its own. The result lasts until the next call.
class Preparer {
 public:
  Stream run(const Steps& steps, Stream stream) {
    for (const auto& step : steps) {
      Rewriter& rewriter = rewriters_[free_];
      rewriter.start(stream);
      step->run(rewriter);
      if (!rewriter.changed()) continue;
      stream = rewriter.finish();
      free_ = 1 - free_;
      if (stream.text.size > kLargeBytes) rewriters_[free_] = Rewriter();
    }
    return stream;
  }
  // One long document must not leave its copy behind.
  void release_if_large(Stream stream) {
    if (stream.text.size > kLargeBytes) *this = Preparer();
  }

 private:
  static constexpr size_t kLargeBytes = 8 << 20;
  Rewriter rewriters_[2];
  int free_ = 0;
};

}  // namespace tok
