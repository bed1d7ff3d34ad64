#include "text/texts.h"

#include <stdexcept>
#include <unordered_map>

#include "base/blocks.h"
#include "base/hash.h"

namespace tok {
namespace {

const uint8_t* find(const uint8_t* from, const uint8_t* end, uint8_t byte) {
  const void* found = from < end ? std::memchr(from, byte, end - from) : nullptr;
  return found ? static_cast<const uint8_t*>(found) : end;
}

// Judges 64 bytes at a time by the three bytes before each (Keiser and Lemire, 2021, with masks for
// shuffles).
class Utf8Check {
 public:
  template <class Block>
  void add(const Block& block) {
    const uint64_t high = block.in(0x80, 0xFF);
    if (!(high | due_)) return;
    const uint64_t two = block.in(0xC0, 0xFF), three = block.in(0xE0, 0xFF), four = block.in(0xF0, 0xFF);
    faults_ |= (high & ~two) ^ (two << 1 | three << 2 | four << 3 | due_);
    faults_ |= block.in(0xC0, 0xC1) | block.in(0xF5, 0xFF);
    due_ = two >> 63 | three >> 62 | four >> 61;
    // Four leads allow only some second bytes.
    const uint64_t leads[4] = {block.in(0xE0, 0xE0), block.in(0xED, 0xED), block.in(0xF0, 0xF0),
                               block.in(0xF4, 0xF4)};
    const uint64_t under_a0 = block.in(0x80, 0x9F), under_90 = block.in(0x80, 0x8F);
    const uint64_t refused[4] = {under_a0, ~under_a0, under_90, ~under_90};
    for (int k = 0; k < 4; ++k)
      faults_ |= (leads[k] << 1 | std::exchange(leads_[k], leads[k]) >> 63) & refused[k];
  }
  bool passed() const { return !faults_; }

 private:
  uint64_t faults_ = 0, due_ = 0;  // the bytes of the next block that must go on with a character
  uint64_t leads_[4] = {};         // of the last block that was not ASCII
};

}  // namespace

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
  return with_widest_block([data](auto block_at) {
    Utf8Check check;
    size_t done = 0;
    for (; done + 64 <= data.size; done += 64) check.add(block_at(data.data + done));
    uint8_t rest[64] = {};
    std::copy(data.begin() + done, data.end(), rest);
    check.add(block_at(rest));
    return check.passed();
  });
}

std::optional<Texts> Texts::Builder::finish() {
  if (!is_utf8(texts_.bytes())) return std::nullopt;
  texts_.seal();
  return std::move(texts_);
}

std::optional<Texts> Texts::from_plain(Bytes data, View<int64_t> starts, View<int64_t> ends) {
  Builder texts(total_length(data, starts, ends) + starts.size);
  for (size_t i = 0; i < starts.size; ++i)
    texts.add({data.data + starts[i], static_cast<size_t>(ends[i] - starts[i])});
  return texts.finish();
}

Texts Texts::take(View<int64_t> indices) const {
  size_t total = 0;
  for (int64_t i : indices) {
    if (static_cast<size_t>(i) >= size()) throw std::out_of_range("no such document");
    total += (*this)[i].size + 1;
  }
  Texts texts;
  texts.bytes_.room(total + kPadding);
  for (int64_t i : indices) {
    texts.bytes_.append((*this)[i].data, (*this)[i].size + 1);
    texts.offsets_.push(texts.bytes_.size());
  }
  texts.seal();
  return texts;
}

Texts Texts::joined(View<int64_t> counts) const {
  Texts texts;
  texts.bytes_.room(bytes_.size() + counts.size + kPadding);
  size_t first = 0;
  for (int64_t count : counts) {
    if (static_cast<size_t>(count) > size() - first) throw std::out_of_range("no such document");
    const uint8_t* const begin = bytes_.data() + offsets_[first];
    const uint8_t* const end = bytes_.data() + offsets_[first + count];
    texts.bytes_.advance_to(std::replace_copy(begin, end, texts.bytes_.room(0), kEnd, uint8_t{' '}));
    if (!count) texts.bytes_.push(kEnd);
    texts.offsets_.push(texts.bytes_.size());
    first += count;
  }
  texts.seal();
  return texts;
}

std::pair<Texts, Buffer<int32_t>> Texts::distinct() const {
  if (size() > INT32_MAX) throw std::length_error("too many documents");
  std::unordered_map<std::string_view, int32_t> known;
  Buffer<int64_t> firsts;
  Buffer<int32_t> codes(size());
  for (size_t i = 0; i < size(); ++i) {
    const std::string_view text(reinterpret_cast<const char*>((*this)[i].data), (*this)[i].size);
    const auto [place, is_new] = known.try_emplace(text, known.size());
    if (is_new) firsts.push(i);
    codes[i] = place->second;
  }
  return {take(firsts.view()), std::move(codes)};
}

// Each word's step waits for the one before it, so several documents go side by side.
Buffer<uint64_t> Texts::hashes(uint64_t key) const {
  constexpr size_t kLanes = 4;
  struct Lane {
    size_t document;
    Bytes rest;
    uint64_t state;
  };
  Buffer<uint64_t> found(size());
  auto start = [&](size_t i) { return Lane{i, (*this)[i], hash(key, (*this)[i].size)}; };
  auto finish = [&](Lane lane) {
    found[lane.document] = hash_rest(lane.state, lane.rest.data, lane.rest.size);
  };
  auto has_less = [](const Lane& a, const Lane& b) { return a.rest.size < b.rest.size; };

  Lane lanes[kLanes];
  const size_t used = std::min(kLanes, size());
  for (size_t i = 0; i < used; ++i) lanes[i] = start(i);
  for (size_t next = used; next < size(); ++next) {
    Lane& shortest = *std::min_element(lanes, lanes + kLanes, has_less);
    const size_t shared = shortest.rest.size / 8 * 8;
    for (size_t at = 0; at < shared; at += 8)
      for (Lane& lane : lanes) lane.state = mix(lane.state ^ load<uint64_t>(lane.rest.data + at));
    for (Lane& lane : lanes) lane.rest = {lane.rest.data + shared, lane.rest.size - shared};
    finish(std::exchange(shortest, start(next)));
  }
  std::for_each(lanes, lanes + used, finish);
  return found;
}

void Texts::seal() {
  for (size_t i = 1; i < offsets_.size(); ++i) bytes_[offsets_[i] - 1] = kEnd;
  std::memset(bytes_.room(kPadding), ' ', kPadding);
}

}  // namespace tok
