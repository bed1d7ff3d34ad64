#include "decode/piece_bytes.h"

#include <array>
#include <stdexcept>

#include "text/byte_alphabet.h"

namespace tok {
namespace {

// The byte that each code point of the alphabet stands for, or -1.
constexpr auto kByteOf = [] {
  std::array<int16_t, 256 + 68> table{};
  for (int16_t& byte : table) byte = -1;
  for (int byte = 0; byte < 256; ++byte) table[kByteAlphabet[byte]] = byte;
  return table;
}();

// Writes the bytes that a piece spells, or the piece itself if it has a letter from outside the alphabet.
uint8_t* put_spelled(Bytes piece, uint8_t* const first) {
  uint8_t* out = first;
  for (const uint8_t* at = piece.begin(); at < piece.end();) {
    const uint32_t code = next_utf8(at);
    if (code >= kByteOf.size() || kByteOf[code] < 0) return std::copy(piece.begin(), piece.end(), first);
    *out++ = kByteOf[code];
  }
  return out;
}

}  // namespace

PieceBytes::PieceBytes(const Pieces& pieces, const std::vector<Added>& added, size_t size)
    : size_(size), entries_(size) {
  for (size_t index = 0; index < pieces.size(); ++index)
    set(pieces.id(index), put_spelled(pieces[index], bytes_.room(pieces[index].size)), false);
  for (const auto& [id, bytes, is_special] : added)
    set(id, std::copy(bytes.begin(), bytes.end(), bytes_.room(bytes.size())), is_special);
  std::memset(bytes_.room(kCopied), 0, kCopied);
}

// Gives an id the bytes that have just been written behind bytes_.
void PieceBytes::set(uint32_t id, const uint8_t* end, bool is_special) {
  const uint32_t start = bytes_.size();
  bytes_.advance_to(end);
  if (id >= size_ || bytes_.size() >> 31) throw std::invalid_argument("an id or a piece is too large");
  entries_.data()[id] = {start, static_cast<uint32_t>(bytes_.size() - start), is_special};
}

Buffer<uint8_t> PieceBytes::join(View<uint32_t> ids, bool skip_special) const {
  const Entry* const entries = entries_.data();
  size_t most = kCopied;
  for (uint32_t id : ids) most += entries[id].size;
  Buffer<uint8_t> text;
  uint8_t* out = text.room(most);
  for (uint32_t id : ids) {
    const Entry entry = entries[id];
    if (skip_special && entry.is_special) continue;
    if (entry.size <= kCopied)
      std::memcpy(out, &bytes_[entry.start], kCopied);
    else
      std::memcpy(out, &bytes_[entry.start], entry.size);
    out += entry.size;
  }
  text.advance_to(out);
  return text;
}

}  // namespace tok
