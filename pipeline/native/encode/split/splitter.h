// How text falls into words, in two stages.
//
// The first runs on every byte, 64 at a time, and cuts the stream into chunks. It need not find every
// boundary: it cuts only where a chunk by itself has the words that it has in its place, so that its ids can
// be remembered. The second is exact, knows Unicode, and sees only the chunks that were not remembered.
#pragma once

#include <memory>
#include <vector>

#include "encode/stream.h"

namespace tok {

// For 64 bytes: where a chunk starts, and where one that began earlier cannot go on. kEnd and kAdded are
// chunks of their own.
struct Cuts {
  uint64_t starts, breaks;
};

// The most blocks of 64 bytes that are cut in one call.
constexpr size_t kMostBlocks = 65;

// A splitter prefetches the text of its next call, which the tables have often pushed out of the cache.
constexpr size_t kReadAheadBytes = 64 * kMostBlocks;

// May hold scratch space, so each thread has its own clone.
class Splitter {
 public:
  virtual ~Splitter() = default;
  virtual std::unique_ptr<Splitter> clone() const = 0;

  // Unless `at` opens the stream, the 64 bytes before it are read too.
  virtual void cut(const uint8_t* at, bool opens_stream, size_t blocks, Cuts* cuts) const = 0;

  // Appends a chunk's words, which last until the next call.
  virtual void split(Bytes chunk, std::vector<Bytes>& words) = 0;

  // Whether a chunk's words lie in the stream and cover it, and each would be one word if it were a chunk.
  // Then they can be remembered too.
  virtual bool words_are_chunks() const { return true; }
};

}  // namespace tok
