#include "encode/model/pieces.h"

#include <cstdio>

#include "base/hash.h"
#include "encode/model/json_reader.h"

namespace tok {

Pieces::Pieces(Bytes json) {
  if (json.size >> 31) throw std::invalid_argument("its \"vocab\" has more than 2 GB");
  JsonReader reader(json, "vocab");
  auto read_piece = [&] {
    const uint32_t start = text_.size();
    reader.append_string(text_);
    entries_.push_back({start, static_cast<uint32_t>(text_.size() - start), static_cast<uint32_t>(size())});
    text_.push(' ');  // so that no character spans two pieces
  };
  if (reader.peek() == '{') {
    reader.items('{', '}', [&] {
      read_piece();
      reader.expect(':');
      entries_.back().id = reader.id();
    });
  } else {
    reader.items('[', ']', [&] {
      reader.expect('[');
      read_piece();
      reader.expect(',');
      scores_.push_back(reader.number());
      reader.expect(']');
    });
  }
  if (!is_utf8(text_.view())) reader.fail("is not UTF-8");
  std::memset(text_.room(8), 0, 8);

  while (size_t{1} << (64 - shift_) <= size() * 3 / 2) --shift_;
  slots_.resize(size_t{1} << (64 - shift_));
  for (uint32_t index = 0; index < size(); ++index) {
    if (index + 8 < size()) prefetch((*this)[index + 8]);
    const Bytes piece = (*this)[index];
    const uint64_t hash = hash_of(piece);
    Slot& slot = slots_[slot_of(piece, hash)];
    distinct_ += slot.id == kNoId;
    slot = {key_of(piece, hash), entries_[index].start, id(index)};
    id_limit_ = std::max<size_t>(id_limit_, id(index) + size_t{1});
    longest_ = std::max(longest_, piece.size);
  }
}

uint32_t Pieces::find(std::string_view piece) const {
  const std::string padded = std::string(piece) + "        ";
  const Bytes bytes{bytes_of(padded).data, piece.size()};
  return find_padded(bytes, hash_of(bytes));
}

uint64_t Pieces::hash_of(Bytes piece) {
  if (piece.size < 8) return mix(short_key(piece));
  uint64_t state = piece.size;
  for (size_t i = 0; i + 8 < piece.size; i += 8) state = mix(state ^ load<uint64_t>(piece.data + i));
  return mix(state ^ load<uint64_t>(piece.end() - 8));
}

size_t Pieces::slot_of(Bytes piece, uint64_t hash) const {
  const uint64_t key = key_of(piece, hash);
  for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    if (slot.id == kNoId) return at;
    if (slot.key != key) continue;
    if (piece.size < 8 || !std::memcmp(&text_[slot.start], piece.data, piece.size)) return at;
  }
}

std::vector<uint32_t> byte_pieces(const Pieces& pieces) {
  std::vector<uint32_t> ids;
  for (unsigned byte = 0; byte < 256; ++byte) {
    char name[8];
    std::snprintf(name, sizeof name, "<0x%02X>", byte);
    ids.push_back(pieces.find(name));
  }
  return ids;
}

}  // namespace tok
