// Choosing rows, and filling them.
#include "bindings/arrays.h"
#include "pack/packing.h"

namespace tok {
namespace {

template <class Id>
void bind_copy(nb::module_& m) {
  m.def(
      "copy_spans",
      [](Out<Id> out, std::vector<AnyIds> arrays, Int64s source_of, Int64s starts, Int64s counts, Int64s to) {
        std::vector<StoredIds> sources;
        for (const auto& array : arrays) sources.push_back(stored_ids<Id>(array));
        unlocked([&] {
          copy_spans(sources, view(source_of), view(starts), view(counts), view(to), out.data(), out.size());
        });
      },
      nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace

void bind_pack(nb::module_& m) {
  bind_copy<uint8_t>(m);
  bind_copy<uint16_t>(m);
  bind_copy<uint32_t>(m);
  m.def("best_fit", [](Int64s lengths, int64_t capacity) {
    auto rows = unlocked([&] { return best_fit(view(lengths), capacity); });
    return to_numpy(rows);
  });
}

}  // namespace tok
