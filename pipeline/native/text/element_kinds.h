// The names of HTML's elements, and the kinds of element that its parser tells apart.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <unordered_map>

namespace tok {

using Name = uint64_t;  // a hash, the same in any letter case

constexpr Name name_of(std::string_view text) {
  Name name = 0;
  for (const char c : text) name = name * 1000003 + uint8_t(c >= 'A' && c <= 'Z' ? c + 32 : c);
  return name;
}

using Kinds = uint32_t;
enum : Kinds {
  kEmpty = 1 << 0,           // it is never open
  kRawText = 1 << 1,         // it holds no tags
  kFormatting = 1 << 2,      // it is opened again when something else has closed it
  kBlock = 1 << 3,           // it closes a paragraph
  kPlainBlock = 1 << 4,      // a block that does not shield a list's item from the next one
  kScope = 1 << 5,           // tags inside it close nothing outside it, unless they are a table's
  kTable = 1 << 6,           // nor do those
  kTablePart = 1 << 7,       // it exists only in a table
  kHeading = 1 << 8,         // the end tag of any heading closes it
  kList = 1 << 9,            // its lines are indented
  kMeasured = 1 << 10,       // the extractor reads all that it holds, to see how much of that is links
  kForeign = 1 << 11,        // "/>" closes the elements in it
  kUnnested = 1 << 12,       // its start tag closes an open one
  kControl = 1 << 13,        // it shields what is outside it from the end tags of inline elements
  kLeavesForeign = 1 << 14,  // it closes a drawing or a formula
  kCell = 1 << 15,           // formatting neither leaves it nor enters it
  kHoldsHtml = 1 << 16,      // in a drawing or a formula, it holds HTML again
  kSpecial = kBlock | kPlainBlock | kScope | kTablePart | kControl,
};

inline Kinds kinds_of(Name name) {
  static const auto table = [] {
    const std::pair<Kinds, std::string_view> rows[] = {
        {kEmpty,
         "area base basefont bgsound body br col colgroup embed frame head hr html image img input keygen "
         "link meta param source track wbr"},
        {kRawText, "iframe noembed noframes script style textarea title xmp"},
        {kFormatting, "a b big code em font i nobr s small strike strong tt u"},
        {kBlock,
         "article aside blockquote center dd details dialog dir dl dt fieldset figcaption figure footer form "
         "h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol pre search section summary table "
         "ul"},
        {kPlainBlock, "address div p"},
        {kScope, "applet caption marquee object select table td template th"},
        {kCell, "applet caption marquee object td template th"},
        {kTable, "table template"},
        {kTablePart, "caption tbody td tfoot th thead tr"},
        {kHeading, "h1 h2 h3 h4 h5 h6"},
        {kList, "ol ul"},
        {kMeasured, "article div footer ul"},
        {kForeign, "math svg"},
        {kHoldsHtml, "desc foreignobject mi mn mo ms mtext title"},
        {kUnnested, "a button nobr"},
        {kControl, "button noscript"},
        {kLeavesForeign,
         "b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li "
         "listing menu meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var"},
    };
    std::unordered_map<Name, Kinds> kinds;
    for (const auto& [kind, names] : rows) {
      for (size_t start = 0, end = 0; start < names.size(); start = end + 1) {
        end = std::min(names.find(' ', start), names.size());
        kinds[name_of(names.substr(start, end - start))] |= kind;
      }
    }
    return kinds;
  }();
  const auto found = table.find(name);
  return found == table.end() ? 0 : found->second;
}

}  // namespace tok
