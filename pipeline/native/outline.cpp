#include "outline.h"

#include <charconv>
#include <string>
#include <unordered_map>

#include "lanes.h"

namespace tok {
namespace {

// The value of four hex digits, or something above 0xFFFF.
uint32_t hex4(const uint8_t* at) {
  uint32_t value = 0;
  for (int i = 0; i < 4; ++i) {
    const uint32_t digit = at[i] - '0', letter = (at[i] | 0x20) - 'a';
    if (digit > 9 && letter > 5) return 0x10000;
    value = value << 4 | (digit <= 9 ? digit : letter + 10);
  }
  return value;
}

// From just past a backslash to just past its escape; null for a bad one.
const uint8_t* unescape(const uint8_t* at, const uint8_t* end, uint8_t*& out) {
  if (at == end) return nullptr;
  const uint8_t kind = *at++;
  if (kind == 'n') {
    *out++ = '\n';
  } else if (kind == '"' || kind == '\\' || kind == '/') {
    *out++ = kind;
  } else if (kind == 't' || kind == 'r' || kind == 'b' || kind == 'f') {
    *out++ = kind == 't' ? '\t' : kind == 'r' ? '\r' : kind == 'b' ? '\b' : '\f';
  } else {
    if (kind != 'u' || end - at < 4) return nullptr;
    uint32_t code = hex4(at);
    at += 4;
    if (code > 0xFFFF || code >> 10 == 0x37) return nullptr;
    if (code >> 10 == 0x36) {
      if (end - at < 6 || at[0] != '\\' || at[1] != 'u' || hex4(at + 2) >> 10 != 0x37) return nullptr;
      code = 0x10000 + ((code & 0x3FF) << 10 | (hex4(at + 2) & 0x3FF));
      at += 6;
    }
    out = put_utf8(out, code);
  }
  return at;
}

// From just past a string's opening quote to just past its closing one; null for a bad string. It may read up
// to `readable`, and write 32 bytes too many.
const uint8_t* copy_string(const uint8_t* at, const uint8_t* end, const uint8_t* readable, uint8_t*& cursor) {
  auto special = [](Lanes v) { return bits((v == '"') | (v == '\\') | between(v, 0, 0x1F)); };
  uint8_t* out = cursor;
  while (at && at < end) {
    if (readable - at >= 32) {
      const auto low = load<Lanes>(at), high = load<Lanes>(at + 16);
      std::memcpy(out, &low, 16), std::memcpy(out + 16, &high, 16);
      const uint64_t found = special(low) | special(high) << 16;
      if (!found) {
        at += 32, out += 32;
        continue;
      }
      at += __builtin_ctzll(found), out += __builtin_ctzll(found);
      if (at >= end) break;
    }
    const uint8_t byte = *at++;
    if (byte == '"') return cursor = out, at;
    if (byte < 0x20) break;
    if (byte == '\\')
      at = unescape(at, end, out);
    else
      *out++ = byte;
  }
  return nullptr;
}

bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

bool read_record(const uint8_t* at, const uint8_t* end, const uint8_t* readable, Texts::Builder& strings,
                 std::string& shape) {
  const size_t first = strings.size();
  while (at < end) {
    const uint8_t* const start = at++;
    if (*start == '"') {
      uint8_t* out = strings.room(end - at);
      if (!(at = copy_string(at, end, readable, out))) return false;
      const uint8_t* next = std::find_if(at, end, [](uint8_t byte) { return byte > ' '; });
      if (next < end && *next == ':') {
        shape.append(reinterpret_cast<const char*>(start), at - start);
      } else {
        char quoted[24] = "\"";
        char* const last = std::to_chars(quoted + 1, quoted + 23, strings.size() - first).ptr;
        *last = '"';
        shape.append(quoted, last + 1 - quoted);
        strings.end_at(out);
      }
    } else if (is_digit(*start)) {
      at = std::find_if_not(at, end, is_digit);
      shape.append(*start == '0' && at - start > 1 ? 2 : 1, '0');  // a leading zero is all that can be wrong
    } else {
      shape.push_back(*start);
    }
  }
  return true;
}

}  // namespace

std::optional<Outline> outline(Bytes data, View<int64_t> starts, View<int64_t> ends) {
  Texts::Builder strings(total_length(data, starts, ends)), shapes(0);
  Buffer<int64_t> shape_of(starts.size), first_string(starts.size);
  std::unordered_map<std::string, int64_t> known;
  auto last = known.end();
  std::string shape;
  for (size_t i = 0; i < starts.size; ++i) {
    first_string[i] = strings.size();
    shape.clear();
    if (!read_record(data.data + starts[i], data.data + ends[i], data.end(), strings, shape)) return {};
    if (!i || last->first != shape) last = known.try_emplace(shape, known.size()).first;
    if (known.size() > shapes.size())
      shapes.add({reinterpret_cast<const uint8_t*>(shape.data()), shape.size()});
    shape_of[i] = last->second;
  }
  auto all_strings = strings.finish(), all_shapes = shapes.finish();
  if (!all_strings || !all_shapes) return {};
  return Outline{std::move(*all_strings), std::move(*all_shapes), std::move(shape_of),
                 std::move(first_string)};
}

}  // namespace tok
