// Added tokens, found leftmost and longest before the text is split. Each becomes one kAdded in the stream.
#pragma once

#include <string>

#include "encode/prepare/step.h"
#include "encode/trie.h"

namespace tok {

struct AddedToken {
  std::string content;  // not empty
  uint32_t id;
  bool stays_text;  // a special token, unless the user asked for those. It still hides the tokens within it.
  bool single_word, lstrip, rstrip;
};

class AddedTokens : public Step {
 public:
  explicit AddedTokens(std::vector<AddedToken> tokens);

  void run(Rewriter& rewriter) const override { run(rewriter, {}); }
  // This step, for one block, in which every token counts within the sorted [start, end) pairs of `trusted`.
  std::shared_ptr<Step> trusting(View<int64_t> trusted) const;

  // The documents that spell one of the tokens.
  std::vector<size_t> find_documents(const Texts& texts) const;

 private:
  // A first byte, and the range of the bytes that follow it.
  struct Opening {
    uint8_t first, low, high;
  };
  static constexpr size_t kMostOpenings = 6;

  void run(Rewriter& rewriter, View<int64_t> trusted) const;
  uint64_t may_start(const uint8_t* block) const;

  std::vector<AddedToken> tokens_;
  Trie trie_;  // to indices in tokens_
  struct Test {
    Lanes first, low, range;
  };
  std::vector<Test> tests_;  // one for each opening
};

}  // namespace tok
