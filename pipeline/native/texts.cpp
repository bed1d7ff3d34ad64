#include "texts.h"

#include <stdexcept>

#include "lanes.h"

namespace tok {
namespace {

size_t total_length(Bytes data, View<int64_t> starts, View<int64_t> ends) {
  if (starts.size != ends.size) throw std::invalid_argument("starts and ends differ in number");
  size_t total = 0;
  for (size_t i = 0; i < starts.size; ++i) {
    if (starts[i] < 0 || ends[i] < starts[i] || static_cast<size_t>(ends[i]) > data.size)
      throw std::out_of_range("a span lies outside the data");
    total += ends[i] - starts[i];
  }
  return total;
}

const uint8_t* find(const uint8_t* from, const uint8_t* end, uint8_t byte) {
  const void* found = from < end ? std::memchr(from, byte, end - from) : nullptr;
  return found ? static_cast<const uint8_t*>(found) : end;
}

// Judges the 16 bytes at `at` by the three bytes before each (Keiser and Lemire, 2021, without shuffles).
Truths utf8_faults(const uint8_t* at) {
  const auto byte = load<Lanes>(at), before = load<Lanes>(at - 1);
  const Truths due = between(before, 0xC0, 0xFF) | between(load<Lanes>(at - 2), 0xE0, 0xFF) |
                     between(load<Lanes>(at - 3), 0xF0, 0xFF);
  const Truths under_a0 = between(byte, 0x80, 0x9F), under_90 = between(byte, 0x80, 0x8F);
  return (due ^ between(byte, 0x80, 0xBF)) | between(byte, 0xC0, 0xC1) | between(byte, 0xF5, 0xFF) |
         ((before == 0xE0) & under_a0) | ((before == 0xED) & ~under_a0) | ((before == 0xF0) & under_90) |
         ((before == 0xF4) & ~under_90);
}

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

// Writes the inside of a JSON string to `out` and returns its end, or null for a bad escape.
uint8_t* unescape(const uint8_t* at, const uint8_t* end, uint8_t* out) {
  while (at < end) {
    if (end - at >= 16) {
      const auto lanes = load<Lanes>(at);
      std::memcpy(out, &lanes, 16);
      const uint64_t slashes = bits(lanes == '\\');
      if (!slashes) {
        at += 16, out += 16;
        continue;
      }
      at += __builtin_ctzll(slashes), out += __builtin_ctzll(slashes);
    } else if (*at != '\\') {
      *out++ = *at++;
      continue;
    }
    if (end - at < 2) return nullptr;
    const uint8_t kind = at[1];
    at += 2;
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
  }
  return out;
}

}  // namespace

Lines split_lines(Bytes data, bool keep_blank) {
  Lines lines;
  const uint8_t *at = data.begin(), *const end = data.end();
  const uint8_t *feed = find(at, end, '\n'), *ret = find(at, end, '\r');
  for (; at < end; ++lines.total) {
    if (feed < at) feed = find(at, end, '\n');
    if (ret < at) ret = find(at, end, '\r');
    const uint8_t* stop = std::min(feed, ret);
    if (keep_blank || std::any_of(at, stop, [](uint8_t c) { return c != ' ' && (c < '\t' || c > '\r'); })) {
      lines.starts.push(at - data.begin());
      lines.ends.push(stop - data.begin());
      lines.numbers.push(lines.total);
    }
    at = stop == end ? end : stop + (ret + 1 == feed && feed < end ? 2 : 1);
  }
  return lines;
}

bool is_utf8(Bytes data) {
  Truths faults{};
  for (size_t i = 0; i <= data.size; i += 64) {
    const uint8_t* at = data.data + i;
    uint8_t edge[3 + 64];
    if (i == 0 || i + 64 > data.size) {
      const size_t back = i ? 3 : 0, count = back + std::min<size_t>(64, data.size - i);
      std::memset(edge, 0, sizeof edge);
      if (count) std::memcpy(edge + 3 - back, at - back, count);
      at = edge + 3;
    }
    if (non_ascii(load<Lanes>(at - 3) | load<Lanes>(at) | load<Lanes>(at + 16) | load<Lanes>(at + 32) |
                  load<Lanes>(at + 48)))
      for (int k = 0; k < 64; k += 16) faults |= utf8_faults(at + k);
  }
  return !bits(faults);
}

Buffer<uint8_t> join_spans(Bytes data, View<int64_t> starts, View<int64_t> ends, uint8_t separator) {
  Buffer<uint8_t> joined;
  joined.room(total_length(data, starts, ends) + starts.size + Texts::kPadding);
  for (size_t i = 0; i < starts.size; ++i) {
    joined.append(data.data + starts[i], ends[i] - starts[i]);
    joined.push(separator);
  }
  return joined;
}

std::optional<Texts> Texts::from_plain(Bytes data, View<int64_t> starts, View<int64_t> ends) {
  Texts texts;
  texts.bytes_ = join_spans(data, starts, ends, '\n');
  if (!is_utf8(texts.bytes())) return std::nullopt;
  for (size_t i = 0; i < starts.size; ++i) texts.offsets_.push(texts.offsets_[i] + ends[i] - starts[i] + 1);
  texts.seal();
  return texts;
}

std::optional<Texts> Texts::from_json(Bytes data, View<int64_t> starts, View<int64_t> ends) {
  Texts texts;
  uint8_t* out = texts.bytes_.room(total_length(data, starts, ends) + kPadding);
  if (!is_utf8(data)) return std::nullopt;
  for (size_t i = 0; i < starts.size; ++i) {
    const uint8_t *start = data.data + starts[i], *end = data.data + ends[i];
    if (end - start < 2 || *start != '"' || end[-1] != '"') return std::nullopt;
    if (!(out = unescape(start + 1, end - 1, out))) return std::nullopt;
    texts.bytes_.advance_to(++out);
    texts.offsets_.push(texts.bytes_.size());
  }
  texts.seal();
  return texts;
}

Texts Texts::take(View<int64_t> indices) const {
  Texts texts;
  for (int64_t i : indices) {
    if (static_cast<size_t>(i) >= size()) throw std::out_of_range("no such document");
    texts.bytes_.append((*this)[i].data, (*this)[i].size + 1);
    texts.offsets_.push(texts.bytes_.size());
  }
  texts.seal();
  return texts;
}

void Texts::seal() {
  for (size_t i = 1; i < offsets_.size(); ++i) bytes_[offsets_[i] - 1] = kEnd;
  std::memset(bytes_.room(kPadding), ' ', kPadding);
}

}  // namespace tok
