// The small steps: what `tokenizers` does with Prepend, Replace, Strip, Metaspace, Digits and an early Split.
#include <array>
#include <stdexcept>

#include "base/blocks.h"
#include "encode/prepare/steps.h"
#include "unicode/classes.h"

namespace tok {
namespace {

using unicode::Classes;

constexpr std::string_view kMetaspace = "\xE2\x96\x81";

template <class Run>
std::shared_ptr<Step> step_of(Run run) {
  struct Function : Step {
    explicit Function(Run run) : run_(std::move(run)) {}
    void run(Rewriter& rewriter) const override { run_(rewriter); }
    Run run_;
  };
  return std::make_shared<Function>(std::move(run));
}

// `prefix` has no barrier, so the comparison stops within the stream.
bool starts_with(const uint8_t* at, std::string_view prefix) {
  for (uint8_t byte : prefix)
    if (*at++ != byte) return false;
  return true;
}

// Past white space, up to a barrier at most.
const uint8_t* skip_spaces(const uint8_t* at, const Classes& classes) {
  for (const uint8_t* ahead = at; !is_barrier(*at) && classes.next(ahead) & unicode::kSpace;) at = ahead;
  return at;
}

}  // namespace

std::shared_ptr<Step> prepend(std::string prefix, bool unless_there, bool first_only) {
  return step_of([=](Rewriter& rewriter) {
    const Bytes text = rewriter.text();
    for_each_stretch(text, [&](const uint8_t* begin, const uint8_t*) {
      if (first_only && begin > text.begin() && begin[-1] != kEnd) return;
      if (!unless_there || !starts_with(begin, prefix)) rewriter.replace(begin, begin, bytes_of(prefix));
    });
  });
}

std::shared_ptr<Step> replace(std::string from, std::string to) {
  if (from.empty()) throw std::invalid_argument("nothing to replace");
  return step_of([=](Rewriter& rewriter) {
    const size_t far = std::min<size_t>(from.size() - 1, 2);
    const uint8_t first = from[0], other = from[far];
    scan(
        rewriter.text(),
        [=](const uint8_t* at) { return (load<Lanes>(at) == first) & (load<Lanes>(at + far) == other); },
        [&](const uint8_t* at) {
          if (!starts_with(at, from)) return at + 1;
          rewriter.replace(at, at + from.size(), bytes_of(to));
          return at + from.size();
        });
  });
}

std::shared_ptr<Step> collapse_spaces(std::string to) {
  return step_of([=](Rewriter& rewriter) {
    scan(
        rewriter.text(),
        [](const uint8_t* at) { return (load<Lanes>(at) == ' ') & (load<Lanes>(at + 1) == ' '); },
        [&](const uint8_t* at) {
          const uint8_t* end = at;
          while (*end == ' ') ++end;
          rewriter.replace(at, end, bytes_of(to));
          return end;
        });
  });
}

std::shared_ptr<Step> strip(bool left, bool right) {
  return step_of([=, &classes = Classes::shared()](Rewriter& rewriter) {
    for_each_stretch(rewriter.text(), [&](const uint8_t* begin, const uint8_t* end) {
      const uint8_t* const first = left ? classes.skip(begin, end, unicode::kSpace) : begin;
      const uint8_t* const last = right ? classes.skip_back(first, end, unicode::kSpace) : end;
      if (first > begin) rewriter.replace(begin, first, Bytes{});
      if (last < end) rewriter.replace(last, end, Bytes{});
    });
  });
}

std::shared_ptr<Step> space_words() {
  return step_of([&classes = Classes::shared()](Rewriter& rewriter) {
    const Bytes text = rewriter.text();
    // From the end of a word or the start of a stretch, to the next word's second byte or to a barrier.
    auto close_gap = [&](const uint8_t* at) {
      const uint8_t* word = skip_spaces(at, classes);
      if (is_barrier(*word)) {
        if (word > at) rewriter.replace(at, word, Bytes{});
        return word;
      }
      if (starts_with(word, kMetaspace)) word += kMetaspace.size();
      if (word != at + 1 || *at != ' ') rewriter.replace(at, word, ' ');
      return word;
    };
    // Anything but a plain space between two characters that are plainly no white space.
    auto unusual = [](const uint8_t* at) {
      auto may_be_wide_space = [](const uint8_t* lead) {
        const auto v = load<Lanes>(lead), next = load<Lanes>(lead + 1);
        return (v == 0xC2) | (v == 0xE2) | ((v == 0xE1) & (next == 0x9A)) | ((v == 0xE3) & (next == 0x80));
      };
      const auto v = load<Lanes>(at), next = load<Lanes>(at + 1);
      const Truths odd_next = between(next, 0, ' ') | barriers(next) | may_be_wide_space(at + 1);
      return between(v, '\t', '\r') | barriers(v) | may_be_wide_space(at) | ((v == ' ') & odd_next);
    };
    const uint8_t* const first = close_gap(text.begin());
    scan(span(first, text.end()), unusual, [&](const uint8_t* at) {
      if (is_barrier(*at)) {
        while (at + 1 < text.end() && is_barrier(at[1])) ++at;
        return at + 1 < text.end() ? close_gap(at + 1) : at + 1;
      }
      if (classes.at(at) & unicode::kSpace || starts_with(at, kMetaspace)) return close_gap(at);
      return at + 1;
    });
  });
}

std::shared_ptr<Step> isolate_runs(uint16_t wanted, size_t longest) {
  const Classes& classes = Classes::shared();
  // Which first two bytes such a character can have, so that most others are not even decoded.
  auto may_open = std::make_shared<std::array<uint64_t, 64>>();
  for (uint32_t code = 0x80; code < 0x110000; ++code) {
    uint8_t bytes[4];
    if (!(classes.of(code) & wanted)) continue;
    put_utf8(bytes, code);
    (*may_open)[bytes[0] & 63] |= uint64_t{1} << (bytes[1] & 63);
  }
  // The first bytes among those, as ranges.
  std::vector<std::pair<uint8_t, uint8_t>> leads;
  for (uint8_t lead = 0xC2; lead <= 0xF4; ++lead) {
    if (!(*may_open)[lead & 63]) continue;
    if (leads.empty() || leads.back().second + 1 < lead) leads.emplace_back(lead, lead);
    leads.back().second = lead;
  }
  return step_of([=, &classes](Rewriter& rewriter) {
    auto isolate = [&](const uint8_t* at) {
      if (*at >= 0x80 && !((*may_open)[*at & 63] >> (at[1] & 63) & 1)) return at + 1;
      const uint8_t* end = at;
      size_t count = 0;
      for (const uint8_t* ahead = at; !is_barrier(*end) && classes.next(ahead) & wanted; end = ahead) {
        if (count == 0 || count == longest) {
          rewriter.replace(end, end, kSeam);
          count = 0;
        }
        ++count;
      }
      if (end == at) return at + 1;
      rewriter.replace(end, end, kSeam);
      return end;
    };
    with_widest_block([&](auto block_at) {
      auto marked = [&](const uint8_t* at) {
        const auto block = block_at(at);
        uint64_t found = block.in('0', '9');
        if (block.in(0xC2, 0xF4))
          for (const auto& [low, high] : leads) found |= block.in(low, high);
        return found;
      };
      scan_blocks(rewriter.text(), marked, isolate);
    });
  });
}

std::shared_ptr<Step> isolate_words(Pattern pattern) {
  return step_of([=](Rewriter& rewriter) {
    for_each_stretch(rewriter.text(), [&](const uint8_t* begin, const uint8_t* end) {
      for_each_word(pattern, begin, end, [&](const uint8_t* word, size_t size) {
        rewriter.replace(word + size, word + size, kSeam);
      });
    });
  });
}

std::shared_ptr<Step> bert_normalize(Normalizer normalizer) {
  return step_of([prototype = BertSplitter(normalizer)](Rewriter& rewriter) {
    const auto splitter = std::make_unique<BertSplitter>(prototype);
    for_each_stretch(rewriter.text(), [&](const uint8_t* begin, const uint8_t* end) {
      rewriter.replace(begin, end, splitter->normalize(span(begin, end)));
    });
  });
}

}  // namespace tok
