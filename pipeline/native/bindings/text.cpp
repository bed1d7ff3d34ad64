// Lines, JSON records, web pages and blocks of documents.
#include <nanobind/stl/string_view.h>

#include "base/hash.h"
#include "bindings/arrays.h"
#include "text/markup.h"
#include "text/members.h"
#include "text/outline.h"

namespace tok {

void bind_text(nb::module_& m) {
  m.def("split_lines", [](In<uint8_t> data, bool keep_blank) {
    Lines lines = unlocked([&] { return split_lines(view(data), keep_blank); });
    return nb::make_tuple(to_numpy(lines.starts), to_numpy(lines.ends), to_numpy(lines.numbers), lines.total);
  });
  m.def(
      "outline",
      [](In<uint8_t> data, Int64s starts, Int64s ends, const Texts* keys) -> nb::object {
        auto found = unlocked([&] { return outline(view(data), view(starts), view(ends), keys); });
        if (!found) return nb::none();
        return nb::make_tuple(std::move(found->strings), std::move(found->shapes), to_numpy(found->shape_of),
                              to_numpy(found->first_string));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  m.def("pick_members", [](In<uint8_t> data, Int64s starts, Int64s ends, const Texts& keys) -> nb::object {
    auto found = unlocked([&] { return pick_members(view(data), view(starts), view(ends), keys); });
    if (!found) return nb::none();
    nb::list wanted;
    for (Member& one : found->wanted)
      wanted.append(nb::make_tuple(std::move(one.items), to_numpy(one.lengths), one.strings, one.lists));
    return nb::make_tuple(wanted, std::move(found->other_keys));
  });
  m.def("weigh_page", [](std::string_view page, int64_t most_depth, int64_t most_work) {
    const PageWeight weight = unlocked([&] { return weigh_page(page, {most_depth, most_work}); });
    return nb::make_tuple(weight.depth, weight.work);
  });
  nb::class_<Texts>(m, "Texts")
      .def_static("from_plain",
                  [](In<uint8_t> data, Int64s starts, Int64s ends) {
                    return unlocked([&] { return Texts::from_plain(view(data), view(starts), view(ends)); });
                  })
      .def_static("from_strings",
                  [](nb::iterable strings) {
                    Texts::Builder texts(0);
                    for (nb::handle string : strings) {
                      const auto utf8 = nb::steal<nb::bytes>(PyUnicode_AsUTF8String(string.ptr()));
                      if (!utf8.is_valid()) throw nb::python_error();
                      texts.add({static_cast<const uint8_t*>(utf8.data()), utf8.size()});
                    }
                    return texts.finish();
                  })
      .def("__len__", &Texts::size)
      .def_prop_ro("nbytes", [](const Texts& texts) { return texts.bytes().size - texts.size(); })
      .def("sizes",
           [](const Texts& texts) {
             return tabulate<int64_t>(texts.size(), [&](size_t i) { return texts[i].size; });
           })
      .def("characters",
           [](const Texts& texts) {
             return tabulate<int64_t>(texts.size(), [&](size_t i) { return count_characters(texts[i]); });
           })
      .def("take",
           [](const Texts& texts, Int64s at) { return unlocked([&] { return texts.take(view(at)); }); })
      .def("joined", [](const Texts& texts,
                        Int64s counts) { return unlocked([&] { return texts.joined(view(counts)); }); })
      .def("distinct",
           [](const Texts& texts) {
             auto found = unlocked([&] { return texts.distinct(); });
             return nb::make_tuple(std::move(found.first), to_numpy(found.second));
           })
      .def("hashes",
           [](const Texts& texts, uint64_t key) {
             auto hashes = unlocked([&] { return texts.hashes(key); });
             return to_numpy(hashes);
           })
      .def("quick_hashes",
           [](const Texts& texts) {
             return tabulate<uint64_t>(texts.size(),
                                       [&](size_t i) { return quick_hash(texts[i].data, texts[i].size); });
           })
      .def("strings", [](const Texts& texts) {
        nb::list strings;
        for (size_t i = 0; i < texts.size(); ++i)
          strings.append(nb::str(reinterpret_cast<const char*>(texts[i].data), texts[i].size));
        return strings;
      });
}

}  // namespace tok
