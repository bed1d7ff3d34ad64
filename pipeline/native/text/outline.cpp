#include "text/outline.h"

#include <charconv>
#include <string>
#include <unordered_map>
#include <vector>

#include "text/outline_strings.h"

namespace tok {
namespace {

constexpr size_t kMostSteps = 256;

bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

std::string_view chars(const uint8_t* at, size_t size) { return {reinterpret_cast<const char*>(at), size}; }

bool colon_follows(const uint8_t* at, const uint8_t* end) {
  while (at < end && *at <= ' ') ++at;
  return at < end && *at == ':';
}

// A leading zero is all that can be wrong with a run of digits, and a fraction may have one.
enum class Value { kString, kDigits, kZeroLed, kEnd };

Value pass_digits(const uint8_t*& at, const uint8_t* record, const uint8_t* end) {
  const uint8_t* const start = at;
  while (at < end && is_digit(*at)) ++at;
  const bool is_fraction = start > record && start[-1] == '.';
  return *start == '0' && at - start > 1 && !is_fraction ? Value::kZeroLed : Value::kDigits;
}

// A record is a row of steps: fixed bytes, such as `, "text": `, and then a value. Most records repeat the
// steps of the one before, which are checked with one comparison each, and need no shape to be written.
struct Step {
  std::string_view fixed;
  Value value;
  bool is_wanted;     // a string at that place is lifted
  size_t shape_size;  // up to and with this step
};

template <class Vectors>
class Outliner {
 public:
  Outliner(Bytes data, size_t expected_bytes, const Texts* keys)
      : strings(expected_bytes), readable_(data.end()), keys_(keys) {}

  // Adds the record's strings, and leaves its shape in `shape`.
  bool read(const uint8_t* record, const uint8_t* end) {
    const size_t first = strings.size();
    const uint8_t* at = record;
    size_t taken = 0;
    while (taken < steps_.size() && repeat(steps_[taken], at, record, end)) ++taken;
    is_same_shape = taken && steps_[taken - 1].value == Value::kEnd;
    if (is_same_shape) return true;
    steps_.resize(taken);
    shape.resize(taken ? steps_.back().shape_size : 0);
    return read_rest(at, record, end, first);
  }

  Texts::Builder strings, others{0};  // the others are kept only to be checked as UTF-8
  std::string shape;
  bool is_same_shape = false;  // as the record before

 private:
  // Moves on only if the whole step is there.
  bool repeat(const Step& step, const uint8_t*& from, const uint8_t* record, const uint8_t* end) {
    if (chars(from, std::min<size_t>(step.fixed.size(), end - from)) != step.fixed) return false;
    const uint8_t* at = from + step.fixed.size();
    if (at == end || step.value == Value::kEnd) return at == end && step.value == Value::kEnd;
    if (step.value == Value::kString) {
      Texts::Builder& target = step.is_wanted ? strings : others;
      uint8_t* out = target.room(end - at);
      if (*at != '"' || !(at = json::copy_string<Vectors>(at + 1, end, readable_, out))) return false;
      if (colon_follows(at, end)) return false;
      target.end_at(out);
    } else if (!is_digit(*at) || pass_digits(at, record, end) != step.value) {
      return false;
    }
    from = at;
    return true;
  }

  bool read_rest(const uint8_t* at, const uint8_t* record, const uint8_t* end, size_t first_string) {
    const bool after_digits = !steps_.empty() && steps_.back().value != Value::kString;
    bool is_wanted = after_digits ? steps_.back().is_wanted : !keys_;
    const uint8_t* fixed = at;
    auto end_step = [&](const uint8_t* start, Value value) {
      if (steps_.size() < kMostSteps)
        steps_.push_back({chars(fixed, start - fixed), value, is_wanted, shape.size()});
      fixed = at;
    };
    while (at < end) {
      const uint8_t* const start = at;
      if (*at == '"') {
        Texts::Builder& target = is_wanted ? strings : others;
        uint8_t *const text = target.room(end - at), *out = text;
        if (!(at = json::copy_string<Vectors>(at + 1, end, readable_, out))) return false;
        const bool is_key = colon_follows(at, end);
        if (is_key) {
          shape.append(chars(start, at - start));
        } else {
          add_place(is_wanted, strings.size() - first_string);
          target.end_at(out);
          end_step(start, Value::kString);
        }
        is_wanted = !keys_ || (is_key && has_key(chars(text, out - text)));
      } else if (is_digit(*at)) {
        const Value value = pass_digits(at, record, end);
        shape.append(value == Value::kZeroLed ? 2 : 1, '0');
        end_step(start, value);
      } else {
        shape.push_back(*at++);
      }
    }
    end_step(end, Value::kEnd);
    return true;
  }

  bool has_key(std::string_view key) const {
    for (size_t i = 0; i < keys_->size(); ++i)
      if (key == chars((*keys_)[i].data, (*keys_)[i].size)) return true;
    return false;
  }

  void add_place(bool is_wanted, size_t place) {
    char quoted[24] = "\"";
    char* const last = is_wanted ? std::to_chars(quoted + 1, quoted + 23, place).ptr : quoted + 1;
    *last = '"';
    shape.append(quoted, last + 1 - quoted);
  }

  const uint8_t* readable_;
  const Texts* keys_;
  std::vector<Step> steps_;
};

template <class Vectors>
std::optional<Outline> outline_with(Bytes data, View<int64_t> starts, View<int64_t> ends, const Texts* keys) {
  Outliner<Vectors> outliner(data, total_length(data, starts, ends), keys);
  Texts::Builder shapes(0);
  Buffer<int64_t> shape_of(starts.size), first_string(starts.size);
  std::unordered_map<std::string, int64_t> known;
  for (size_t i = 0; i < starts.size; ++i) {
    first_string[i] = outliner.strings.size();
    if (!outliner.read(data.data + starts[i], data.data + ends[i])) return {};
    if (outliner.is_same_shape) {
      shape_of[i] = shape_of[i - 1];
      continue;
    }
    const auto [place, is_new] = known.try_emplace(outliner.shape, known.size());
    if (is_new) shapes.add({reinterpret_cast<const uint8_t*>(outliner.shape.data()), outliner.shape.size()});
    shape_of[i] = place->second;
  }
  auto all_strings = outliner.strings.finish(), all_shapes = shapes.finish();
  if (!all_strings || !all_shapes || !outliner.others.finish()) return {};
  return Outline{std::move(*all_strings), std::move(*all_shapes), std::move(shape_of),
                 std::move(first_string)};
}

#ifdef TOK_SSE2
[[gnu::target("avx2,bmi,bmi2"),
  gnu::flatten]] std::optional<Outline> outline_with_avx2(Bytes data, View<int64_t> starts,
                                                          View<int64_t> ends, const Texts* keys) {
  return outline_with<json::Avx2>(data, starts, ends, keys);
}

TOK_AVX512 __attribute__((flatten)) std::optional<Outline> outline_with_avx512(Bytes data,
                                                                               View<int64_t> starts,
                                                                               View<int64_t> ends,
                                                                               const Texts* keys) {
  return outline_with<json::Avx512>(data, starts, ends, keys);
}
#endif

}  // namespace

std::optional<Outline> outline(Bytes data, View<int64_t> starts, View<int64_t> ends, const Texts* keys) {
#ifdef TOK_SSE2
  if (has_avx512()) return outline_with_avx512(data, starts, ends, keys);
  if (has_avx2()) return outline_with_avx2(data, starts, ends, keys);
#endif
  return outline_with<json::Baseline>(data, starts, ends, keys);
}

}  // namespace tok
