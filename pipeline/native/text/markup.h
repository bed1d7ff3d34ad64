// Weighs a web page before it is parsed, because a small page can keep a parser busy for minutes.
//
// One pass over the tags follows HTML's main rules on which elements are open, and builds no tree. It adds up
// the work that Resiliparse would have, and stops as soon as a limit is passed. Its own work is in that sum
// too, so it is quick on any page.
#pragma once

#include <cstdint>
#include <string_view>

namespace tok {

struct PageWeight {
  int64_t depth = 0;  // the most elements that are open at once
  int64_t work = 0;   // in steps of about a nanosecond
};

PageWeight weigh_page(std::string_view page, PageWeight limits);

}  // namespace tok
