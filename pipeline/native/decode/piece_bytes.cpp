#include "decode/piece_bytes.h"

#include <stdexcept>

#include "text/byte_alphabet.h"

namespace tok {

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
