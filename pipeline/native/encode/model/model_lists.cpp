#include "encode/model/model_lists.h"

#include "base/lanes.h"
#include "text/escapes.h"

namespace tok {
namespace {

// Each function passes over one thing and any white space behind it. It returns where that ends, or null if
// the thing is not there.
class Skipper {
 public:
  using At = const uint8_t*;

  explicit Skipper(At end) : end_(end) {}

  At space(At at) const {
    for (; end_ - at >= 16; at += 16) {
      if (*at > ' ') return at;
      const auto lanes = load<Lanes>(at);
      if (const uint64_t solid = bits(~((lanes == ' ') | between(lanes, '\t', '\n') | (lanes == '\r'))))
        return at + __builtin_ctzll(solid);
    }
    while (is(at, ' ') || is(at, '\t') || is(at, '\n') || is(at, '\r')) ++at;
    return at;
  }

  // member(key, at) passes over each value.
  template <class Member>
  At object(At start, Member member) const {
    return items(start, '{', '}', [&](At key) {
      const At key_end = string(key);
      if (!key_end || !is(key_end, ':')) return At{};
      return member(span(key, key_end), space(key_end + 1));
    });
  }

  At value(At at, int depth = 0) const {
    if (is(at, '"')) return string(at);
    if (depth == kDeepest) return nullptr;
    auto inner = [&](At item) { return is(item, '"') ? string(item) : value(item, depth + 1); };
    if (is(at, '[')) return items(at, '[', ']', inner);
    if (is(at, '{')) return object(at, [&](Bytes, At item) { return inner(item); });
    if (is(at, '-') || is_digit(at)) return number(at);
    for (std::string_view word : {"true", "false", "null"})
      if (span(at, end_).size >= word.size() && !std::memcmp(at, word.data(), word.size()))
        return space(at + word.size());
    return nullptr;
  }

 private:
  static constexpr int kDeepest = 32;

  bool is(At at, uint8_t byte) const { return at < end_ && *at == byte; }
  bool is_digit(At at) const { return at < end_ && *at >= '0' && *at <= '9'; }

  template <class Item>
  At items(At at, uint8_t open, uint8_t close, Item item) const {
    if (!is(at, open)) return nullptr;
    at = space(at + 1);
    if (is(at, close)) return space(at + 1);
    while ((at = item(at)) && is(at, ',')) at = space(at + 1);
    return at && is(at, close) ? space(at + 1) : nullptr;
  }

  At string(At at) const {
    if (!is(at++, '"')) return nullptr;
    for (;;) {
      if (end_ - at >= 16) {
        const auto lanes = load<Lanes>(at);
        at += __builtin_ctzll(bits((lanes == '"') | (lanes == '\\') | between(lanes, 0, 0x1F)) | 1 << 16);
      }
      if (at == end_ || *at < ' ') return nullptr;
      const uint8_t byte = *at++;
      if (byte == '"') return space(at);
      uint8_t character[4], *out = character;
      if (byte == '\\' && !(at = unescape(at, end_, out))) return nullptr;
    }
  }

  // This one leaves white space alone.
  At digits(At at) const {
    if (!is_digit(at)) return nullptr;
    while (is_digit(at)) ++at;
    return at;
  }

  At number(At at) const {
    at += is(at, '-');
    at = is(at, '0') ? at + 1 : digits(at);
    if (at && is(at, '.')) at = digits(at + 1);
    if (at && (is(at, 'e') || is(at, 'E'))) at = digits(at + 1 + (is(at + 1, '+') || is(at + 1, '-')));
    return at ? space(at) : nullptr;
  }

  const At end_;
};

// A key comes with its quotes, and with any white space behind them.
bool is_key(Bytes key, std::string_view quoted) {
  return key.size >= quoted.size() && !std::memcmp(key.data, quoted.data(), quoted.size());
}

bool has_escape(Bytes key) { return std::count(key.begin(), key.end(), '\\'); }

}  // namespace

std::optional<ModelLists> find_model_lists(Bytes json) {
  using At = Skipper::At;
  const Skipper skip(json.end());
  ModelLists lists;  // of two equal keys, the last counts
  auto in_model = [&](Bytes key, At start) {
    const At end = has_escape(key) ? nullptr : skip.value(start);
    if (end && is_key(key, "\"vocab\"")) lists.vocab = span(start, end);
    if (end && is_key(key, "\"merges\"")) lists.merges = span(start, end);
    return end;
  };
  auto in_file = [&](Bytes key, At start) {
    if (!is_key(key, "\"model\"")) return has_escape(key) ? nullptr : skip.value(start);
    lists = {};
    return skip.object(start, in_model);
  };
  if (!skip.object(skip.space(json.begin()), in_file)) return std::nullopt;
  return lists;
}

}  // namespace tok
