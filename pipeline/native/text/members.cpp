#include "text/members.h"

#include <set>
#include <string>

#include "text/outline_strings.h"

namespace tok {
namespace {

constexpr int kDeepest = 64;

std::string_view chars(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data), bytes.size}; }

struct Gathered {
  Texts::Builder items{0};
  Buffer<int64_t> lengths;
  size_t strings = 0, lists = 0;
};

// Each function passes what it is named for, and returns false if that is not what comes next.
class Picker {
 public:
  Picker(Bytes data, const Texts& keys) : gathered(keys.size()), keys_(keys), readable_(data.end()) {}

  bool record(Bytes text) {
    at_ = text.begin(), end_ = text.end();
    scratch_.room(text.size + Texts::kPadding);
    ++records_;
    if (!is_utf8(text) || !take('{') || !elements('}', [&] { return member(); })) return false;
    spaces();
    auto is_there = [&](const Gathered& one) { return one.lengths.size() == records_; };
    return at_ == end_ && std::all_of(gathered.begin(), gathered.end(), is_there);
  }

  std::vector<Gathered> gathered;
  std::set<std::string, std::less<>> other_keys;

 private:
  bool member() {
    std::string_view name;
    if (!key(name)) return false;
    for (size_t i = 0; i < keys_.size(); ++i)
      if (name == chars(keys_[i])) return wanted_value(gathered[i]);
    if (other_keys.find(name) == other_keys.end()) other_keys.emplace(name);
    return other_value(0);
  }

  bool wanted_value(Gathered& into) {
    const size_t before = into.items.size();
    const bool is_list = take('[');
    if (!(is_list ? elements(']', [&] { return item(into); }) : item(into))) return false;
    into.lists += is_list;
    into.lengths.push(into.items.size() - before);
    return true;
  }

  bool item(Gathered& into) {
    const bool is_string = take('"');
    const uint8_t* const start = at_;
    uint8_t* out = into.items.room(end_ - at_);
    if (!(is_string ? rest_of_string(out) : literal())) return false;
    into.items.end_at(is_string ? out : std::copy(start, at_, out));
    into.strings += is_string;
    return true;
  }

  bool other_value(int depth) {
    std::string_view name;
    uint8_t* out = scratch_.data();
    if (take('"')) return rest_of_string(out);
    if (take('[')) return depth < kDeepest && elements(']', [&] { return other_value(depth + 1); });
    if (take('{'))
      return depth < kDeepest && elements('}', [&] { return key(name) && other_value(depth + 1); });
    return literal();
  }

  // The elements of a list or an object, and its closing bracket.
  template <class Element>
  bool elements(uint8_t closing, Element element) {
    if (take(closing)) return true;
    do {
      if (!element()) return false;
    } while (take(','));
    return take(closing);
  }

  bool key(std::string_view& name) {
    uint8_t* out = scratch_.data();
    if (!take('"') || !rest_of_string(out)) return false;
    name = chars(span(scratch_.data(), out));
    return take(':');
  }

  bool rest_of_string(uint8_t*& out) {
    at_ = json::copy_string<json::Baseline>(at_, end_, readable_, out);
    return at_ != nullptr;
  }

  bool literal() { return number() || spelled("true") || spelled("false") || spelled("null"); }

  bool number() {
    const uint8_t* const start = at_;
    next_is('-');
    bool is_good = next_is('0') || digits();
    if (is_good && next_is('.')) is_good = digits();
    if (is_good && (next_is('e') || next_is('E'))) {
      if (!next_is('+')) next_is('-');
      is_good = digits();
    }
    if (!is_good) at_ = start;
    return is_good;
  }

  bool digits() {
    const uint8_t* const start = at_;
    while (at_ < end_ && *at_ >= '0' && *at_ <= '9') ++at_;
    return at_ > start;
  }

  bool spelled(std::string_view word) {
    if (chars(span(at_, end_)).substr(0, word.size()) != word) return false;
    at_ += word.size();
    return true;
  }

  void spaces() {
    while (at_ < end_ && (*at_ == ' ' || *at_ == '\t' || *at_ == '\n' || *at_ == '\r')) ++at_;
  }

  bool next_is(uint8_t byte) {
    if (at_ == end_ || *at_ != byte) return false;
    ++at_;
    return true;
  }

  bool take(uint8_t byte) {
    spaces();
    return next_is(byte);
  }

  const Texts& keys_;
  const uint8_t *at_ = nullptr, *end_ = nullptr, *readable_;
  size_t records_ = 0;
  Buffer<uint8_t> scratch_;  // for the strings that are only checked
};

}  // namespace

std::optional<Members> pick_members(Bytes data, View<int64_t> starts, View<int64_t> ends, const Texts& keys) {
  total_length(data, starts, ends);
  Picker picker(data, keys);
  for (size_t i = 0; i < starts.size; ++i)
    if (!picker.record(span(data.data + starts[i], data.data + ends[i]))) return {};

  // The records were UTF-8, and so is all that was taken from them.
  std::vector<Member> wanted;
  for (Gathered& one : picker.gathered)
    wanted.push_back({one.items.finish().value(), std::move(one.lengths), one.strings, one.lists});
  Texts::Builder others(0);
  for (const std::string& key : picker.other_keys) others.add(bytes_of(key));
  return Members{std::move(wanted), others.finish().value()};
}

}  // namespace tok
