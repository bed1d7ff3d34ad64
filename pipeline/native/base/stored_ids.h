// Ids as a file holds them. Those of a vocabulary that was later extended may be narrower than their copy.
#pragma once

#include "base/buffer.h"

namespace tok {

struct StoredIds {
  const void* data;
  size_t size;
  size_t id_bytes;

  const char* at(size_t index) const { return static_cast<const char*>(data) + index * id_bytes; }

  // The ids must be as wide as Id, or else uint16.
  template <class Id>
  void copy(size_t start, size_t count, Id* out) const {
    if (id_bytes == sizeof(Id))
      std::memcpy(out, at(start), count * sizeof(Id));
    else
      std::copy_n(static_cast<const uint16_t*>(data) + start, count, out);
  }
};

}  // namespace tok
