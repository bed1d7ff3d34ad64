// The hash behind every random choice.
#include "base/hash.h"
#include "bindings/arrays.h"

namespace tok {

void bind_base(nb::module_& m) {
  m.def("hash", &tok::hash);
  m.def("hashes", [](uint64_t key, Int64s counters) {
    return tabulate<uint64_t>(counters.size(), [&](size_t i) { return tok::hash(key, counters.data()[i]); });
  });
  m.def("permute", [](uint64_t key, uint64_t size, Int64s indices) {
    Buffer<int64_t> places(indices.size());
    unlocked([&] {
      for (size_t i = 0; i < indices.size(); ++i) {
        if (static_cast<uint64_t>(indices.data()[i]) >= size)
          throw std::out_of_range("not in the permutation");
        places[i] = indices.data()[i];
      }
      Permutation(key, size).apply(reinterpret_cast<uint64_t*>(places.data()), indices.size());
    });
    return to_numpy(places);
  });
}

}  // namespace tok
