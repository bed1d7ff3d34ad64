// C4's rules (Raffel et al., 2020), which remove lines and marks of citation, and judge what is left.
#pragma once

#include <array>

#include "quality/rules.h"
#include "quality/words.h"

namespace tok::quality {

struct RemovedLine {
  Bytes line;
  Rule rule;
};

// One thread's room for editing. What it gives lasts until the next document.
class Editor {
 public:
  // Returns the edited text, which has padding behind it.
  Bytes edit(Bytes text, Trial& trial);

  const std::array<size_t, kRuleCount>& bytes_cut() const { return bytes_cut_; }
  View<RemovedLine> removed() const { return removed_.view(); }

 private:
  void edit_line(Bytes whole, Trial& trial);
  std::optional<Rule> fault_of_form(Bytes line, Bytes edited, const Trial& trial) const;
  bool has_end_punctuation(Bytes line) const;
  bool has_long_word(Bytes line, double most_characters) const;
  bool has_few_words(Bytes line, double least) const;
  size_t count_sentences(Bytes line);

  const Kinds& kinds_ = Kinds::shared();
  Words words_;
  Buffer<uint8_t> out_;
  Buffer<RemovedLine> removed_;
  std::array<size_t, kRuleCount> bytes_cut_;
  size_t lorem_lines_, curly_lines_, sentences_, lines_;
};

}  // namespace tok::quality
