#include "encode/model/bpe.h"

#include "encode/model/json_reader.h"

namespace tok {
namespace {

constexpr size_t kWordsAtOnce = 512;

// Reads merges a batch at a time, so that their lookups overlap.
class MergeReader {
 public:
  MergeReader(const Pieces& pieces, Bytes json) : pieces_(pieces), reader_(json, "merges") {}

  std::vector<Merges::Merge> read() {
    reader_.items('[', ']', [&] {
      read_one();
      if (batch_.size() == kBatch) look_up();
    });
    look_up();
    return std::move(merges_);
  }

 private:
  static constexpr size_t kBatch = 32;
  struct Spelled {
    size_t start, middle, end;
  };

  void read_one() {
    const size_t start = text_.size();
    if (reader_.take('[')) {
      reader_.append_string(text_);
      const size_t middle = text_.size();
      reader_.expect(',');
      reader_.append_string(text_);
      reader_.expect(']');
      return batch_.push_back({start, middle, text_.size()});
    }
    reader_.append_string(text_);
    const std::string_view line(reinterpret_cast<char*>(text_.data()) + start, text_.size() - start);
    if (line.substr(0, 8) == "#version") return text_.truncate(start);
    const size_t space = line.find(' ');
    if (space == line.npos || space != line.rfind(' '))
      fail(merges_.size() + batch_.size(), "is not two pieces");
    std::memmove(&text_[start + space], &text_[start + space + 1], line.size() - space - 1);
    text_.truncate(text_.size() - 1);
    batch_.push_back({start, start + space, text_.size()});
  }

  void look_up() {
    std::memset(text_.room(8), 0, 8);
    Bytes parts[3 * kBatch];
    uint64_t hashes[3 * kBatch];
    size_t count = 0;
    for (const auto [start, middle, end] : batch_) {
      const uint8_t* const text = text_.data();
      for (Bytes part : {span(text + start, text + middle), span(text + middle, text + end),
                         span(text + start, text + end)}) {
        parts[count] = part;
        hashes[count++] = pieces_.prefetch(part);
      }
    }
    for (size_t i = 0; i < count; i += 3) {
      uint32_t ids[3];
      for (int k = 0; k < 3; ++k)
        if ((ids[k] = pieces_.find_padded(parts[i + k], hashes[i + k])) == kNoId)
          fail(merges_.size(), "needs a piece that the vocabulary lacks");
      merges_.push_back({ids[0], ids[1], ids[2]});
    }
    batch_.clear();
    text_.truncate(0);
  }

  [[noreturn]] void fail(size_t index, const char* problem) const {
    reader_.fail("has an entry, number " + std::to_string(index + 1) + ", that " + problem);
  }

  const Pieces& pieces_;
  JsonReader reader_;
  Buffer<uint8_t> text_;
  std::vector<Spelled> batch_;
  std::vector<Merges::Merge> merges_;
};

Junctions::Kind kind_of_spelled(uint32_t code) {
  return Junctions::kind_of(code == kMetaspaceCode ? ' ' : code);
}

}  // namespace

Bpe::Bpe(std::shared_ptr<const Pieces> pieces, Bytes merges, BpeSettings settings)
    : pieces_(std::move(pieces)), settings_(settings), fallback_(256, kNoId) {
  const bool known = settings.unknown_id == kNoId || settings.unknown_id < pieces_->id_limit();
  if (pieces_->id_limit() > Merges::kIdLimit || !known) throw std::invalid_argument("an id is too large");
  for (size_t index = 0; index < pieces_->size(); ++index) {
    const Bytes piece = (*pieces_)[index];
    const uint8_t* end = piece.begin();
    const uint32_t code = next_utf8(end);
    if (end == piece.end()) symbols_.at(code) = pieces_->id(index) + 1;
  }
  for (uint32_t byte = 0; byte < 256; ++byte) {
    put_utf8(spelled_[byte], kByteAlphabet[byte]);
    byte_symbols_[byte] = symbols_[kByteAlphabet[byte]];
  }
  if (settings.byte_level && settings.ignore_merges) filter_ = PieceFilter(*pieces_);
  if (settings.byte_fallback) fallback_ = byte_pieces(*pieces_);
  const std::vector<Merges::Merge> listed = MergeReader(*pieces_, merges).read();
  uint32_t first_symbol = kNoId;
  for (uint32_t byte = 0; byte < 256; ++byte) first_symbol = std::min(first_symbol, byte_symbols_[byte] - 1);
  merges_ = std::make_unique<Merges>(listed, first_symbol);
  if (!settings.byte_level && !settings.ignore_merges) junctions_ = find_junctions(listed);
}

Junctions Bpe::find_junctions(const std::vector<Merges::Merge>& merges) const {
  // Where a character may be unknown, it fuses with its like or is dropped, whatever their kinds. Then only a
  // space that has a piece is sure to part two neighbours, and only if nothing is dropped.
  bool all_known = has_symbol(kMetaspaceCode);
  for (uint32_t byte = 0; byte <= 0xF4; ++byte) {
    const bool needed = byte < 0x80 ? byte != ' ' && !has_symbol(byte) : byte != 0xC0 && byte != 0xC1;
    if (needed && fallback_[byte] == kNoId) all_known = false;
  }
  const bool spaces_part = has_symbol(kMetaspaceCode) && settings_.unknown_id != kNoId;
  Junctions junctions;
  for (int left = 0; left < Junctions::kKinds; ++left)
    for (int right = 0; right < Junctions::kKinds; ++right)
      junctions.set(left, right, all_known || (spaces_part && right == Junctions::kSpace));

  // The kinds of each id's first and last character. The unknown token and those of bytes stand for any.
  constexpr uint8_t kAny = 0xFF;
  std::vector<std::pair<uint8_t, uint8_t>> ends(pieces_->id_limit());
  for (size_t index = 0; index < pieces_->size(); ++index) {
    const Bytes piece = (*pieces_)[index];
    if (!piece.size) continue;
    ends[pieces_->id(index)].first |= 1 << kind_of_spelled(code_at(piece.begin()));
    ends[pieces_->id(index)].second |= 1 << kind_of_spelled(code_at(previous_utf8(piece.end())));
  }
  for (uint32_t id : fallback_)
    if (id != kNoId) ends[id] = {kAny, kAny};
  if (settings_.unknown_id != kNoId) ends[settings_.unknown_id] = {kAny, kAny};

  uint8_t joined[Junctions::kKinds] = {};
  for (const Merges::Merge& merge : merges) {
    if (ends[merge.left].first == kAny || ends[merge.right].first == kAny) return {};
    for (int left = 0; left < Junctions::kKinds; ++left)
      if (ends[merge.left].second >> left & 1) joined[left] |= ends[merge.right].first;
  }
  for (int left = 0; left < Junctions::kKinds; ++left)
    for (int right = 0; right < Junctions::kKinds; ++right)
      if (joined[left] >> right & 1) junctions.set(left, right, false);
  return junctions;
}

struct Bpe::Buffers {
  struct Spelled {
    size_t word, start, size;
    uint64_t hash;
  };
  Merges::Batch batch;
  Buffer<uint32_t> whole;  // for each word, the id of the piece that it is, or kNoId
  Buffer<uint8_t> text;
  Buffer<Spelled> spelled;
};

void Bpe::encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                     Workspace& workspace) const {
  Buffers& buffers = workspace.get<Buffers>();
  for (size_t first = 0; first < words.size; first += kWordsAtOnce) {
    const View<Bytes> some{words.data + first, std::min(kWordsAtOnce, words.size - first)};
    find_whole_words(some, buffers);
    buffers.batch.clear();
    for (size_t w = 0; w < some.size; ++w) {
      if (buffers.whole[w] != kNoId) continue;
      add_symbols(some[w], buffers.batch.start_word());
      buffers.batch.end_word(*merges_);
    }
    merges_->apply(buffers.batch);
    for (size_t w = 0, merged = 0; w < some.size; ++w) {
      const bool is_whole = buffers.whole[w] != kNoId;
      const View<uint32_t> found =
          is_whole ? View<uint32_t>{&buffers.whole[w], 1} : buffers.batch.word(merged++);
      append_short(ids, found);
      ends.push(ids.size());
    }
  }
}

void Bpe::find_whole_words(View<Bytes> words, Buffers& buffers) const {
  uint32_t* const whole = buffers.whole.room(words.size + kOverrunBytes);
  std::fill_n(whole, words.size, kNoId);
  if (!settings_.ignore_merges) return;
  uint64_t hashes[kWordsAtOnce];
  for (size_t w = 0; w < words.size; ++w) filter_.prefetch(hashes[w] = PieceFilter::hash_of(words[w]));
  Buffer<uint8_t>& text = buffers.text;
  text.truncate(0), buffers.spelled.truncate(0);
  for (size_t w = 0; w < words.size; ++w) {
    const Bytes word = words[w];
    if (!filter_.may_have(hashes[w]) || word.size > pieces_->longest()) continue;
    uint8_t *const first = text.room(3 * word.size + 8), *out = first;
    if (settings_.byte_level) {
      for (uint8_t byte : word) {
        std::memcpy(out, spelled_[byte], 2);
        out += 1 + (kByteAlphabet[byte] >= 0x80);
      }
    } else {
      for (const uint8_t* at = word.begin(); at < word.end();) out = put_utf8(out, next_code(at));
    }
    buffers.spelled.push({w, text.size(), span(first, out).size, pieces_->prefetch(span(first, out))});
    text.advance_to(out);
  }
  for (const auto& [word, start, size, hash] : buffers.spelled.view())
    whole[word] = pieces_->find_padded({&text[start], size}, hash);
}

void Bpe::add_symbols(Bytes word, Buffer<uint32_t>& ids) const {
  if (settings_.byte_level) {
    // Sixteen at a time, since a loop that ends with the word is mispredicted.
    uint32_t *const out = ids.room(word.size + 16), any = 0;
    for (size_t i = 0; i < word.size; i += 16)
      for (size_t k = i; k < i + 16; ++k) any |= out[k] = byte_symbols_[word[k]] - 1;
    if (any != kNoId) return ids.advance_to(out + word.size);
  }
  // As in `tokenizers`, an unknown token waits for the next character that has a piece of its own.
  bool unknown_waits = false;
  for (const uint8_t* at = word.begin(); at < word.end();) {
    const uint32_t code = next_code(at);
    if (has_symbol(code)) {
      if (std::exchange(unknown_waits, false)) ids.push(settings_.unknown_id);
      ids.push(symbols_[code] - 1);
    } else if (!add_fallback(code, ids) && settings_.unknown_id != kNoId) {
      if (std::exchange(unknown_waits, true) && !settings_.fuse_unknown) ids.push(settings_.unknown_id);
    }
  }
  if (unknown_waits) ids.push(settings_.unknown_id);
}

bool Bpe::add_fallback(uint32_t code, Buffer<uint32_t>& ids) const {
  uint8_t bytes[4];
  uint32_t* out = ids.room(4);
  for (uint8_t byte : span(bytes, put_utf8(bytes, code)))
    if ((*out++ = fallback_[byte]) == kNoId) return false;
  ids.advance_to(out);
  return true;
}

}  // namespace tok
