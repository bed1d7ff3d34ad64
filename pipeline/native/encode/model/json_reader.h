// Just enough JSON for a model's "vocab" and "merges". As Python objects, those take longer than encoding 100
// MB.
#pragma once

#include <stdexcept>
#include <string>

#include "base/lanes.h"
#include "text/escapes.h"

namespace tok {

class JsonReader {
 public:
  // `what` names the value in errors.
  JsonReader(Bytes json, const char* what) : at_(json.begin()), end_(json.end()), what_(what) {}

  // The next byte that is not white space, or 0.
  uint8_t peek() {
    for (; end_ - at_ >= 16 && *at_ <= ' '; at_ += 16) {
      if (const uint64_t solid = bits(~between(load<Lanes>(at_), 0, ' ')))
        return *(at_ += __builtin_ctzll(solid));
    }
    while (at_ < end_ && *at_ <= ' ') ++at_;
    return at_ < end_ ? *at_ : 0;
  }
  bool take(uint8_t byte) {
    if (peek() != byte) return false;
    ++at_;
    return true;
  }
  void expect(uint8_t byte) {
    if (!take(byte)) fail();
  }

  // Calls read() for each item between the brackets.
  template <class Read>
  void items(uint8_t open, uint8_t close, Read read) {
    expect(open);
    if (take(close)) return;
    do read();
    while (take(','));
    expect(close);
  }

  void append_string(Buffer<uint8_t>& text) {
    expect('"');
    for (;;) {
      uint8_t* out = text.room(32);
      if (end_ - at_ >= 16) {
        const auto lanes = load<Lanes>(at_);
        std::memcpy(out, &lanes, 16);
        const size_t plain = __builtin_ctzll(bits((lanes == '"') | (lanes == '\\')) | 1 << 16);
        at_ += plain;
        out += plain;
      }
      if (at_ == end_) fail();
      const uint8_t byte = *at_++;
      if (byte == '"') return text.advance_to(out);
      if (byte != '\\')
        *out++ = byte;
      else if (!(at_ = unescape(at_, end_, out)))
        fail();
      text.advance_to(out);
    }
  }

  uint32_t id() {
    uint64_t value = 0;
    if (!is_digit(peek())) fail("has an id outside 0 to 2^31 - 1");
    for (; at_ < end_ && is_digit(*at_); ++at_)
      if ((value = 10 * value + *at_ - '0') >> 31) fail("has an id outside 0 to 2^31 - 1");
    return value;
  }

  // As `tokenizers` reads it, which rounds twice: the digits to a double, and then that by a power of ten. A
  // quarter of T5's scores so differ from the nearest double, and ties between segmentations depend on it.
  double number() {
    const bool negative = take('-');
    if (at_ == end_ || !is_digit(*at_)) fail();
    uint64_t digits = 0;
    int exponent = 0;
    bool full = false;
    auto fits = [&](uint8_t digit) {
      full = full || digits > (UINT64_MAX - (digit - '0')) / 10;
      if (!full) digits = 10 * digits + (digit - '0');
      return !full;
    };
    for (; at_ < end_ && is_digit(*at_); ++at_) exponent += !fits(*at_);
    if (take('.'))
      for (; at_ < end_ && is_digit(*at_); ++at_) exponent -= fits(*at_);
    if (take('e') || take('E')) {
      const int sign = take('-') ? -1 : 1;
      take('+');
      exponent += sign * static_cast<int>(std::min<uint32_t>(id(), 1000));
    }
    const double size = exponent < 0 ? digits / power_of_ten(-exponent) : digits * power_of_ten(exponent);
    return negative ? -size : size;
  }

  [[noreturn]] void fail(
      const std::string& problem = "does not have the form that `tokenizers` writes") const {
    throw std::invalid_argument(std::string("its \"") + what_ + "\" " + problem);
  }

 private:
  static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }
  static double power_of_ten(int exponent) {
    if (exponent > 22) return std::strtod(("1e" + std::to_string(exponent)).c_str(), nullptr);
    double exact = 1;
    while (exponent--) exact *= 10;
    return exact;
  }

  const uint8_t *at_, *const end_;
  const char* const what_;
};

}  // namespace tok
