// From raw bytes to a block of documents: lines and UTF-8.
#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"

namespace tok {

using Bytes = View<uint8_t>;

// Lines end at LF, CRLF or CR. Those that hold only ASCII white space are left out unless asked for.
struct Lines {
  Buffer<int64_t> starts, ends, numbers;  // numbers count from 0, blank lines included
  int64_t total = 0;
};
Lines split_lines(Bytes data, bool keep_blank);

bool is_utf8(Bytes data);

// Throws unless every span lies within `data`.
size_t total_length(Bytes data, View<int64_t> starts, View<int64_t> ends);

// Valid UTF-8 documents back to back, each ended by a byte that UTF-8 never uses. A scanner treats the
// block as one stream, and may read up to kPadding bytes of spaces behind it.
class Texts {
 public:
  static constexpr uint8_t kEnd = 0xFF;
  static constexpr size_t kPadding = 256;

  class Builder;

  // Empty unless every span is UTF-8.
  static std::optional<Texts> from_plain(Bytes data, View<int64_t> starts, View<int64_t> ends);

  size_t size() const { return offsets_.size() - 1; }
  Bytes bytes() const { return bytes_.view(); }
  View<int64_t> offsets() const { return offsets_.view(); }
  Bytes operator[](size_t i) const {
    return {bytes_.data() + offsets_[i], static_cast<size_t>(offsets_[i + 1] - offsets_[i] - 1)};
  }
  Texts take(View<int64_t> indices) const;
  // A document for each run of so many, with a space between its members.
  Texts joined(View<int64_t> counts) const;
  // Each different document, in order of first appearance, and the index among those of every document.
  std::pair<Texts, Buffer<int32_t>> distinct() const;
  Buffer<uint64_t> hashes(uint64_t key) const;  // hash_bytes of each

 private:
  Texts() { offsets_.push(0); }
  void seal();

  Buffer<uint8_t> bytes_;
  Buffer<int64_t> offsets_;
};

class Texts::Builder {
 public:
  explicit Builder(size_t expected_bytes) { room(expected_bytes); }

  size_t size() const { return texts_.size(); }
  // Where the next document is to be written. It counts once end_at has been given its end.
  uint8_t* room(size_t bytes) { return texts_.bytes_.room(bytes + kPadding); }
  void end_at(uint8_t* end) {
    *end = '\n';
    texts_.bytes_.advance_to(end + 1);
    texts_.offsets_.push(texts_.bytes_.size());
  }
  void add(Bytes text) { end_at(std::copy(text.begin(), text.end(), room(text.size))); }
  // Empty unless every document is UTF-8.
  std::optional<Texts> finish();

 private:
  Texts texts_;
};

inline uint8_t* put_utf8(uint8_t* out, uint32_t code) {
  if (code < 0x80) {
    *out++ = code;
    return out;
  }
  const int extra = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = 0xFF80 >> extra | code >> 6 * extra;
  for (int i = extra - 1; i >= 0; --i) *out++ = 0x80 | (code >> 6 * i & 0x3F);
  return out;
}

// Reads one character of valid UTF-8.
inline uint32_t next_utf8(const uint8_t*& at) {
  const uint32_t lead = *at++;
  if (lead < 0x80) return lead;
  uint32_t code = lead << 6 ^ *at++;
  if (lead < 0xE0) return code ^ 0x3080;
  code = code << 6 ^ *at++;
  if (lead < 0xF0) return code ^ 0xE2080;
  return (code << 6 ^ *at++) ^ 0x3C82080;
}

inline uint32_t code_at(const uint8_t* at) { return next_utf8(at); }

// The first byte of the character that ends at `at`.
inline const uint8_t* previous_utf8(const uint8_t* at) {
  while ((*--at & 0xC0) == 0x80) {
  }
  return at;
}

inline size_t count_characters(Bytes text) {
  return std::count_if(text.begin(), text.end(), [](uint8_t byte) { return (byte & 0xC0) != 0x80; });
}

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline Bytes span(const uint8_t* begin, const uint8_t* end) {
  return {begin, static_cast<size_t>(end - begin)};
}

}  // namespace tok
