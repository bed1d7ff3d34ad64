#include "text/markup.h"

#include <bitset>
#include <string_view>

#include "text/open_elements.h"

namespace tok {
namespace {

// The steps of work that Resiliparse 2.1 has for each thing. Those of open elements are in open_elements.h.
constexpr int64_t kAttributeSteps = 500;
constexpr int64_t kAttributePairSteps = 4;  // an attribute is compared with each earlier one of its element
constexpr int64_t kNamesForAStep = 2;       // the parser's table of names slows down as it fills

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f'; }
bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
bool ends_name(char c) { return is_space(c) || c == '/' || c == '>'; }

class Scan {
 public:
  explicit Scan(std::string_view page) : page_(page) {}

  PageWeight run(PageWeight limits) {
    while (at_ < page_.size() && weight_.depth <= limits.depth && weight_.work <= limits.work) {
      const size_t start = at_;
      if (page_[at_] != '<') {
        move_to("<");
        open_.add_text(at_ - start);
      } else if (is_letter(peek(1))) {
        start_tag();
      } else if (peek(1) == '/' && is_letter(peek(2))) {
        at_ += 2;
        open_.end(read_tag().name);
      } else {
        other_markup();
      }
    }
    return weight_;
  }

 private:
  char peek(size_t ahead) const { return at_ + ahead < page_.size() ? page_[at_ + ahead] : '\0'; }
  void move_to(std::string_view mark) { at_ = std::min(page_.find(mark, at_), page_.size()); }
  void move_past(std::string_view mark) {
    move_to(mark);
    at_ = std::min(at_ + mark.size(), page_.size());
  }
  template <class Test>
  void move_while(Test test) {
    while (at_ < page_.size() && test(page_[at_])) ++at_;
  }

  void start_tag() {
    ++at_;
    const Tag tag = read_tag();
    if (tag.name == name_of("html") || tag.name == name_of("body")) {  // each adds to the first one
      weight_.work += kAttributePairSteps * root_attributes_ * tag.attributes;
      root_attributes_ += tag.attributes;
    }
    if (!open_.start(tag)) return;
    const size_t start = at_;
    move_to_end_tag(tag.name);
    open_.add_text(at_ - start);
  }

  // Passes a comment, a doctype or a lone "<".
  void other_markup() {
    open_.add_text(1);
    const char next = peek(1);
    if (page_.compare(at_, 4, "<!--") == 0) {
      at_ += 2;
      do {
        move_to("--");
        at_ = std::min(at_ + 1, page_.size());
      } while (at_ < page_.size() && peek(1) != '>' && !(peek(1) == '!' && peek(2) == '>'));
    }
    if (next == '!' || next == '?' || next == '/') {
      move_past(">");
    } else {
      ++at_;
    }
  }

  void move_to_end_tag(Name name) {
    for (move_to("</"); at_ < page_.size(); move_to("</")) {
      const size_t start = at_;
      at_ += 2;
      move_while(is_letter);
      if (name_of(page_.substr(start + 2, at_ - start - 2)) == name && ends_name(peek(0))) {
        at_ = start;
        return;
      }
    }
  }

  // Reads a tag from its name on.
  Tag read_tag() {
    const size_t start = at_;
    Tag tag;
    tag.name = read_name('>');
    for (;;) {
      const size_t gap = at_;
      move_while([](char c) { return is_space(c) || c == '/'; });
      if (at_ == page_.size() || page_[at_] == '>') {
        tag.closes_itself = at_ > gap && page_[at_ - 1] == '/';
        break;
      }
      read_name('=');
      skip_value();
      weight_.work += kAttributeSteps + kAttributePairSteps * tag.attributes++;
    }
    tag.text = page_.substr(start, at_ - start);
    at_ = std::min(at_ + 1, page_.size());
    return tag;
  }

  Name read_name(char other_end) {
    const size_t start = at_++;
    move_while([&](char c) { return !ends_name(c) && c != other_end; });
    const Name name = name_of(page_.substr(start, at_ - start));
    distinct_names_ += !seen_names_[name % seen_names_.size()];
    seen_names_[name % seen_names_.size()] = true;
    weight_.work += distinct_names_ / kNamesForAStep;
    return name;
  }

  void skip_value() {
    move_while(is_space);
    if (peek(0) != '=') return;
    ++at_;
    move_while(is_space);
    if (peek(0) == '"' || peek(0) == '\'') {
      move_past(page_.substr(at_++, 1));
    } else {
      move_while([](char c) { return !is_space(c) && c != '>'; });
    }
  }

  std::string_view page_;
  size_t at_ = 0;
  PageWeight weight_;
  OpenElements open_{weight_};
  std::bitset<1 << 17> seen_names_;
  int64_t distinct_names_ = 0, root_attributes_ = 0;
};

}  // namespace

PageWeight weigh_page(std::string_view page, PageWeight limits) { return Scan(page).run(limits); }

}  // namespace tok
