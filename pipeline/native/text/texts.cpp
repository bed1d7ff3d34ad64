#include "text/texts.h"

#include <stdexcept>

#include "base/hash.h"
#include "base/lanes.h"

namespace tok {
namespace {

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
