// The elements that are open at a place in a web page, and the work that they make for each tag and text.
//
// The rules are HTML's, shortened: a paragraph, an item or a cell that lacks its end tag is closed by the
// next one, and an end tag that a browser ignores is ignored here too.
#pragma once

#include <vector>

#include "text/element_kinds.h"
#include "text/markup.h"

namespace tok {

struct Tag {
  Name name = 0;
  std::string_view text;  // the name and the attributes
  int64_t attributes = 0;
  bool closes_itself = false;
};

class OpenElements {
 public:
  explicit OpenElements(PageWeight& weight) : weight_(weight) {}

  // Returns whether the element holds raw text.
  bool start(const Tag& tag) {
    const Kinds kinds = kinds_of(tag.name);
    add_node(kElementSteps);
    if (kinds & kLeavesForeign) {
      while (top().is_foreign) stack_.pop_back();
    }
    if (top().is_foreign || kinds & kForeign) {
      const bool holds_html = kinds & kHoldsHtml;
      if (!tag.closes_itself) push(tag, holds_html ? Kinds{kScope} : 0, !holds_html);
      return false;
    }
    if (kinds & kTablePart && !find([](const Open& open) { return open.kinds & kTable; }, 0)) return false;
    close_before(tag.name, kinds);
    if (!(kinds & (kBlock | kPlainBlock | kTablePart))) reopen_formatting();
    if (tag.name == name_of("select")) options_ = 0;
    if (tag.name == name_of("option")) weight_.work += kOptionPairSteps * options_++;
    if (kinds & kFormatting) weight_.work += kAttributesComparedSteps * top().formatting * tag.attributes;
    if (!(kinds & kEmpty)) push(tag, kinds, false);
    return kinds & kRawText;
  }

  void end(Name name) {
    const Kinds kinds = top().is_foreign && top().tag.name == name ? 0 : kinds_of(name);
    if (name == name_of("p") || name == name_of("br")) add_node(kElementSteps / 2);  // it may make one
    if (kinds & kFormatting && forget_formatting(name)) return;
    Kinds shields = kinds & (kSpecial | kFormatting) ? kScope : kSpecial;
    if (kinds & (kTable | kTablePart)) shields = kTable;
    if (name == name_of("noscript")) shields = kSpecial;
    if (name == name_of("li")) shields |= kList;
    const size_t found = find(
        [&](const Open& open) { return open.tag.name == name || open.kinds & kinds & kHeading; }, shields);
    if (!found) return;
    const bool holds_block = std::any_of(stack_.begin() + found + 1, stack_.end(),
                                         [](const Open& open) { return open.kinds & kSpecial; });
    close(found, (holds_block && kinds & kFormatting) || name == name_of("form"));
  }

  void add_text(int64_t size) {
    reopen_formatting();
    add_node(kTextSteps + kMeasuredByteSteps * size * top().measured + kIndentSteps * top().lists);
  }

 private:
  // The steps of work that Resiliparse 2.1 has for each thing. Memory and output count as work too.
  static constexpr int64_t kElementSteps = 2500, kTextSteps = 500;
  static constexpr int64_t kSearchSteps = 25;                                 // for each open element passed
  static constexpr int64_t kMeasuredNodeSteps = 100, kMeasuredByteSteps = 3;  // in each measured element
  static constexpr int64_t kIndentSteps = 1000;                               // for a text, in each list
  static constexpr int64_t kCopiedByteSteps = 50;                             // of a tag that is opened again
  static constexpr int64_t kOptionPairSteps = 10, kAttributesComparedSteps = 30;
  static constexpr int kMostAlike = 3;  // so many equal formatting elements are opened again

  struct Open {
    Tag tag;
    Kinds kinds = 0;
    bool is_foreign = false;
    // These count this element and those around it.
    int64_t measured = 0, lists = 0, formatting = 0, cells = 0;
  };

  const Open& top() const { return stack_.back(); }
  void add_node(int64_t steps) { weight_.work += steps + kMeasuredNodeSteps * top().measured; }

  void push(const Tag& tag, Kinds kinds, bool is_foreign) {
    stack_.push_back({tag, kinds, is_foreign, top().measured + bool(kinds & kMeasured),
                      top().lists + bool(kinds & kList), top().formatting + bool(kinds & kFormatting),
                      top().cells + bool(kinds & kCell)});
    weight_.depth = std::max<int64_t>(weight_.depth, stack_.size() - 1);
  }

  // Returns the place of the innermost element that passes the test, or 0 if one of `shields` comes first.
  template <class Test>
  size_t find(Test test, Kinds shields) {
    for (size_t place = stack_.size() - 1; place; --place) {
      weight_.work += kSearchSteps;
      if (test(stack_[place])) return place;
      if (stack_[place].kinds & shields) break;
    }
    return 0;
  }

  void close_named(Name name, Name other_name, Kinds shields) {
    const auto is_named = [&](const Open& open) {
      return open.tag.name == name || open.tag.name == other_name;
    };
    if (const size_t found = find(is_named, shields)) close(found, false);
  }

  void close_top(Name name, Name other_name) {
    if (top().tag.name == name || top().tag.name == other_name) stack_.pop_back();
  }

  bool is_child_of(Name parent) const { return stack_.size() > 2 && stack_.end()[-2].tag.name == parent; }

  // Closes what a start tag ends.
  void close_before(Name name, Kinds kinds) {
    constexpr Kinds kShieldsItems = kSpecial & ~kPlainBlock;
    switch (name) {
      case name_of("li"):
        close_named(name, name, kShieldsItems);
        break;
      case name_of("dd"):
      case name_of("dt"):
        close_named(name_of("dd"), name_of("dt"), kShieldsItems);
        break;
      case name_of("rp"):
      case name_of("rt"):
        if (is_child_of(name_of("ruby"))) close_top(name_of("rp"), name_of("rt"));
        break;
      case name_of("option"):
        close_top(name, name);
        break;
      case name_of("optgroup"):
        close_top(name_of("option"), name_of("option"));
        if (is_child_of(name_of("select"))) close_top(name, name);
        break;
      case name_of("table"):
        close_named(name, name, kScope);
        break;
    }
    if (kinds & kTablePart) {
      close_named(name_of("td"), name_of("th"), kTable);
      if (name != name_of("td") && name != name_of("th"))
        close_named(name_of("tr"), name_of("caption"), kTable);
      if (!(kinds & kScope) && name != name_of("tr")) close_named(name, name, kTable);
    }
    if (kinds & (kBlock | kPlainBlock)) close_named(name_of("p"), name_of("p"), kScope | kControl);
    if (kinds & top().kinds & kHeading) stack_.pop_back();
    if (kinds & kUnnested) end(name);
  }

  // Closes the element at `place`, and unless it goes `alone`, those in it too.
  void close(size_t place, bool alone) {
    inner_.assign(stack_.begin() + place + 1, stack_.end());
    stack_.resize(place);
    while (!interrupted_.empty() && interrupted_.back().cells > top().cells) interrupted_.pop_back();
    for (const Open& open : inner_) {
      if (alone) {
        push_again(open);
      } else if (open.kinds & kFormatting && open.cells == top().cells && count_alike(open) < kMostAlike) {
        interrupted_.push_back(open);
      }
    }
  }

  void push_again(const Open& open) {
    add_node(kElementSteps + kCopiedByteSteps * open.tag.text.size());
    push(open.tag, open.kinds, open.is_foreign);
  }

  // Returns the first of the interrupted elements that belong to the innermost cell.
  std::vector<Open>::iterator interrupted_here() {
    auto first = interrupted_.end();
    for (; first != interrupted_.begin() && first[-1].cells == top().cells; --first)
      weight_.work += kSearchSteps;
    return first;
  }

  int count_alike(const Open& open) {
    return std::count_if(interrupted_here(), interrupted_.end(),
                         [&](const Open& other) { return other.tag.text == open.tag.text; });
  }

  void reopen_formatting() {
    const auto first = interrupted_here();
    for (auto open = first; open != interrupted_.end(); ++open) push_again(*open);
    interrupted_.erase(first, interrupted_.end());
  }

  // Returns whether the end tag was that of an interrupted element.
  bool forget_formatting(Name name) {
    const auto found = std::find_if(interrupted_here(), interrupted_.end(),
                                    [&](const Open& open) { return open.tag.name == name; });
    if (found == interrupted_.end()) return false;
    interrupted_.erase(found);
    return true;
  }

  PageWeight& weight_;
  std::vector<Open> stack_{1};     // the first stands for the page itself
  std::vector<Open> interrupted_;  // formatting that something else has closed, and the next text opens again
  std::vector<Open> inner_;        // scratch
  int64_t options_ = 0;            // of the last <select>
};

}  // namespace tok
