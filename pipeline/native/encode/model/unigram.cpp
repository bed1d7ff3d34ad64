#include "encode/model/unigram.h"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace tok {
namespace {

constexpr double kUnknownPenalty = 10;
constexpr size_t kBytesAtOnce = 1024;

Trie trie_of(const Pieces& pieces, View<int64_t> hidden) {
  std::vector<bool> is_hidden(pieces.size());
  for (int64_t id : hidden)
    if (static_cast<size_t>(id) < pieces.size()) is_hidden[id] = true;
  size_t bytes = 0;
  for (size_t index = 0; index < pieces.size(); ++index) bytes += pieces[index].size;
  Buffer<uint8_t> spelled(bytes);
  uint8_t* out = spelled.data();
  std::vector<Trie::Key> keys;
  for (uint32_t index = 0; index < pieces.size(); ++index) {
    const Bytes piece = pieces[index];
    // No word has a true space, so a piece with one never matches.
    if (is_hidden[index] || std::count(piece.begin(), piece.end(), ' ')) continue;
    const uint8_t* const first = out;
    for (const uint8_t* at = piece.begin(); at < piece.end();) {
      const uint32_t code = next_utf8(at);
      out = put_utf8(out, code == kMetaspaceCode ? ' ' : code);
    }
    keys.push_back({span(first, out), index});
  }
  return Trie(keys);
}

}  // namespace

Unigram::Unigram(const Pieces& pieces, uint32_t unknown_id, bool byte_fallback, View<int64_t> hidden)
    : trie_(trie_of(pieces, hidden)), scores_(pieces.scores()), unknown_id_(unknown_id) {
  if (unknown_id >= scores_.size()) throw std::invalid_argument("its unk_id is not the id of a piece");
  scores_.push_back(*std::min_element(scores_.begin(), scores_.end()) - kUnknownPenalty);
  for (uint8_t byte = 0; byte < 0x80; ++byte) unknown_size_[byte] = trie_.find({&byte, 1}) == Trie::kNone;
  std::fill(unknown_size_ + 0xC0, unknown_size_ + 0xE0, 2);
  std::fill(unknown_size_ + 0xE0, unknown_size_ + 0xF0, 3);
  std::fill(unknown_size_ + 0xF0, unknown_size_ + 0xF5, 4);
  if (byte_fallback) fallback_ = byte_pieces(pieces);
}

// The words of a batch stand in one text, each ended by Texts::kEnd, and places count from its start.
struct Unigram::Buffers {
  struct Walk {
    uint32_t node, slot, start, at;  // `slot` is where the byte at `at` leads, if anywhere
  };
  struct Match {
    uint32_t id, start, end;
  };
  Buffer<uint8_t> text;
  Buffer<Walk> walks;
  Buffer<Match> matches, sorted;
  Buffer<Path> paths;
};

void Unigram::encode_all(View<Bytes> words, Buffer<uint32_t>& ids, Buffer<size_t>& ends,
                         Workspace& workspace) const {
  Buffers& buffers = workspace.get<Buffers>();
  for (const Bytes *word = words.begin(), *first = word; word < words.end(); first = word) {
    buffers.text.truncate(0);
    for (; word < words.end() && buffers.text.size() < kBytesAtOnce / 2; ++word) {
      buffers.text.append(word->data, word->size);
      buffers.text.push(Texts::kEnd);
    }
    *buffers.text.room(1) = Texts::kEnd;
    find_paths(buffers.text.view(), buffers);
    for (size_t start = 0; first < word; start += first++->size + 1) {
      add_path(*first, buffers.paths.data(), start, ids);
      ends.push(ids.size());
    }
  }
}

// Every piece that starts from `first` to before `last`. All walks down the trie take one step in each round,
// with no branch, so that their loads overlap.
void Unigram::find_matches(Bytes text, size_t first, size_t last, Buffers& buffers) const {
  Buffers::Walk* const walks = buffers.walks.room(last - first + 1);
  buffers.matches.truncate(0);
  Buffers::Match* unknown = buffers.matches.room(last - first + 1);
  size_t active = 0;
  for (uint32_t at = first; at < last; ++at) {
    const uint8_t byte = text[at];
    walks[active] = {Trie::kRoot, trie_.slot_after(Trie::kRoot, byte), at, at};
    active += (byte & 0xC0) != 0x80;
    // Where the character is a piece after all, that has the higher score.
    *unknown = {static_cast<uint32_t>(scores_.size() - 1), at, at + unknown_size_[byte]};
    unknown += unknown_size_[byte] > 0;
  }
  buffers.matches.advance_to(unknown);
  while (active) {
    Buffers::Match* match = buffers.matches.room(active + 1);
    size_t kept = 0;
    for (size_t w = 0; w < active; ++w) {
      const auto [node, slot, start, at] = walks[w];
      const bool goes_on = trie_.is_child(slot, node);
      const uint32_t id = trie_.value(slot), next_slot = trie_.slot_after(slot, text[at + 1]);
      trie_.prefetch(next_slot);
      *match = {id, start, at + 1};
      match += goes_on & (id != Trie::kNone);
      walks[kept] = {slot, next_slot, start, at + 1};
      kept += goes_on;
    }
    buffers.matches.advance_to(match);
    active = kept;
  }
}

void Unigram::find_paths(Bytes text, Buffers& buffers) const {
  if (text.size >> 31) throw std::length_error("a word of more than 2 GB");
  Path* const paths = buffers.paths.room(text.size);
  paths[0] = {0, 0, 0};
  for (size_t at = 1; at < text.size; ++at) paths[at] = {text[at - 1] == Texts::kEnd ? 0 : -HUGE_VAL, 0, 0};
  for (size_t first = 0; first < text.size; first += kBytesAtOnce) {
    const size_t last = std::min(text.size, first + kBytesAtOnce);
    find_matches(text, first, last, buffers);
    // In the order of their starts, by counting.
    uint32_t places[kBytesAtOnce + 1] = {};
    for (const auto& match : buffers.matches.view()) ++places[match.start - first + 1];
    std::partial_sum(places, places + last - first, places);
    Buffers::Match* const sorted = buffers.sorted.room(buffers.matches.size());
    for (const auto& match : buffers.matches.view()) sorted[places[match.start - first]++] = match;

    for (const auto [id, start, end] : View<Buffers::Match>{sorted, buffers.matches.size()}) {
      const Path offered{scores_[id] + paths[start].score, start, id};
      Path loser;
      *(offered.score > paths[end].score ? &paths[end] : &loser) = offered;  // no branch
    }
  }
}

// The ids come out last first. Unknown characters in a row are one.
void Unigram::add_path(Bytes word, const Path* paths, size_t word_start, Buffer<uint32_t>& ids) const {
  auto is_unknown = [&](const Path& path) { return path.id == unknown_id_ || path.id == scores_.size() - 1; };
  const size_t first = ids.size();
  for (size_t end = word_start + word.size, start; end > word_start; end = start) {
    start = std::max<size_t>(paths[end].start, word_start);
    if (!is_unknown(paths[end])) {
      ids.push(paths[end].id);
      continue;
    }
    while (start > word_start && is_unknown(paths[start]))
      start = std::max<size_t>(paths[start].start, word_start);
    const size_t before = ids.size();
    add_unknown({word.data + start - word_start, end - start}, ids);
    std::reverse(ids.data() + before, ids.data() + ids.size());
  }
  std::reverse(ids.data() + first, ids.data() + ids.size());
}

void Unigram::add_unknown(Bytes text, Buffer<uint32_t>& ids) const {
  if (const uint32_t id = trie_.find(text); id != Trie::kNone) return ids.push(id);
  if (fallback_.empty()) return ids.push(unknown_id_);
  uint32_t* out = ids.room(3 * text.size);
  for (const uint8_t* at = text.begin(); at < text.end();) {
    uint8_t bytes[4];
    const uint32_t code = next_utf8(at);
    for (uint8_t byte : span(bytes, put_utf8(bytes, code == ' ' ? kMetaspaceCode : code)))
      if ((*out++ = fallback_[byte]) == kNoId) return ids.push(unknown_id_);
  }
  ids.advance_to(out);
}

}  // namespace tok
