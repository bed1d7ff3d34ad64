// The loader's copies and masks.
#include "batch/dealing.h"
#include "batch/masking.h"
#include "batch/rows.h"
#include "bindings/arrays.h"

namespace tok {
namespace {

template <class Cell>
void bind_attention(nb::module_& m) {
  m.def(
      "attention",
      [](Out<Cell> out, In<int32_t> segments, Cell on, Cell off, size_t before, size_t after) {
        if (segments.ndim() != 2 || out.size() != segments.size() * segments.shape(1))
          throw std::invalid_argument("the arrays do not match");
        unlocked([&] { attention(view(segments), segments.shape(1), on, off, before, after, out.data()); });
      },
      nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

template <class Wide>
void bind_segments(nb::module_& m) {
  m.def(
      "count_segments",
      [](Out<Wide> out, In<uint8_t> marks, bool positions) {
        if (marks.ndim() != 2 || out.size() + marks.shape(0) != marks.size())
          throw std::invalid_argument("the arrays do not match");
        unlocked([&] { count_segments(view(marks), marks.shape(1), positions, out.data()); });
      },
      nb::arg().noconvert(), nb::arg(), nb::arg());
}

template <class Id, class Wide>
void bind_widen(nb::module_& m) {
  m.def(
      "widen",
      [](Out<Wide> out, In<Id> tokens, In<uint8_t> marks, size_t shift, uint8_t hidden, Wide fill) {
        if (out.ndim() != 2 || tokens.ndim() != 2 || marks.size() != tokens.size() ||
            out.shape(0) != tokens.shape(0) || shift > 1 || out.shape(1) + shift > tokens.shape(1))
          throw std::invalid_argument("the arrays do not match");
        unlocked([&] {
          widen(tokens.data(), marks.data(), out.shape(0), tokens.shape(1), shift, hidden, fill, out.data(),
                out.shape(1));
        });
      },
      nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  m.def(
      "pad",
      [](Out<Wide> out, nb::ndarray<const Id, nb::ndim<2>, nb::device::cpu> ids, In<int32_t> lengths,
         Wide fill) {
        if (out.ndim() != 2 || out.shape(0) != lengths.size() || out.shape(0) != ids.shape(0) ||
            out.shape(1) != ids.shape(1) || (ids.shape(1) > 1 && ids.stride(1) != 1))
          throw std::invalid_argument("the arrays do not match");
        unlocked([&] { pad(ids.data(), ids.stride(0), view(lengths), fill, out.data(), out.shape(1)); });
      },
      nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg());
}

// Converted from numpy once, since a bundle may draw on a thousand files.
struct OpenFile {
  int64_t first_row;
  AnyIds tokens;
  Int64s first_segments;
  In<uint32_t> lengths;
  In<uint8_t> trained = {};  // empty where there is no loss mask
};

template <class Id>
void bind_rows(nb::module_& m) {
  m.def(
      "gather_rows",
      [](Out<Id> out, Out<uint8_t> marks, std::vector<const OpenFile*> opened, size_t width, Int64s rows) {
        bool match = out.ndim() == 2 && out.shape(0) == rows.size() && out.shape(1) >= width &&
                     marks.size() == out.size();
        std::vector<PackedFile> files;
        for (const OpenFile* file : opened) {
          match = match && file && file->tokens.size() + width == file->first_segments.size() * width &&
                  (!file->trained.size() || file->trained.size() == file->tokens.size());
          if (!match) break;
          files.push_back({stored_ids<Id>(file->tokens), view(file->first_segments), view(file->lengths),
                           file->first_row, file->trained.size() ? file->trained.data() : nullptr});
        }
        if (!match) throw std::invalid_argument("the arrays do not match");
        unlocked([&] { gather_rows(files, width, view(rows), out.data(), marks.data(), out.shape(1)); });
      },
      nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg());
  m.def(
      "mask_rows",
      [](Out<Id> shown, Out<uint8_t> marks, Int64s rows, In<uint64_t> keys, In<uint8_t> kinds,
         Int64s replacements, int64_t mask_id, double probability) {
        if (shown.ndim() != 2 || shown.shape(0) != rows.size() || keys.size() != rows.size() ||
            marks.size() != shown.size())
          throw std::invalid_argument("the arrays do not match");
        const Masking masking{view(kinds), view(replacements), mask_id, probability};
        unlocked(
            [&] { mask_rows(masking, view(rows), keys.data(), shown.shape(1), shown.data(), marks.data()); });
      },
      nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg());
  bind_widen<Id, int64_t>(m);
  bind_widen<Id, int32_t>(m);
}

}  // namespace

void bind_batch(nb::module_& m) {
  m.def("deal", [](Int64s forks, Int64s numbers) {
    if (forks.ndim() != 2 || forks.shape(1) != 4) throw std::invalid_argument("a fork has four numbers");
    Buffer<int64_t> sources(numbers.size()), counts(numbers.size());
    const View<Fork> tree{reinterpret_cast<const Fork*>(forks.data()), forks.shape(0)};
    unlocked([&] { deal(tree, view(numbers), sources.data(), counts.data()); });
    return nb::make_tuple(to_numpy(sources), to_numpy(counts));
  });
  nb::class_<OpenFile>(m, "PackedFile")
      .def(nb::init<int64_t, AnyIds, Int64s, In<uint32_t>>())
      .def(nb::init<int64_t, AnyIds, Int64s, In<uint32_t>, In<uint8_t>>());
  bind_rows<uint16_t>(m);
  bind_rows<uint32_t>(m);
  bind_segments<int64_t>(m);
  bind_segments<int32_t>(m);
  bind_attention<bool>(m);
  bind_attention<uint16_t>(m);
  bind_attention<float>(m);
}

}  // namespace tok
