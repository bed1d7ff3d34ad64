// tok._native: buffers in, flat buffers out, the GIL released. _native.pyi documents each name.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "learner.h"
#include "masking.h"
#include "outline.h"
#include "packing.h"
#include "rows.h"
#include "wordpiece.h"

namespace nb = nanobind;
using namespace tok;

namespace {

template <class T>
using In = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <class T>
using Out = nb::ndarray<T, nb::c_contig, nb::device::cpu>;
using Int64s = In<int64_t>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class T>
View<T> view(const In<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
nb::object to_numpy(Buffer<T>& buffer) {
  const size_t size = buffer.size();
  T* data = buffer.release();
  const nb::capsule owner(data, [](void* memory) noexcept { std::free(memory); });
  return nb::cast(nb::ndarray<nb::numpy, T>(data, {size}, owner));
}

nb::tuple to_numpy(Words& words) {
  return nb::make_tuple(to_numpy(words.text), to_numpy(words.ends), to_numpy(words.counts),
                        to_numpy(words.documents));
}

template <class Work>
auto unlocked(Work work) {
  const nb::gil_scoped_release release;
  return work();
}

// A numpy array of make(0), make(1), ...
template <class T, class Make>
nb::object tabulate(size_t size, Make make) {
  Buffer<T> values(size);
  unlocked([&] {
    for (size_t i = 0; i < size; ++i) values[i] = make(i);
  });
  return to_numpy(values);
}

void bind_texts(nb::module_& m) {
  m.def("split_lines", [](In<uint8_t> data, bool keep_blank) {
    Lines lines = unlocked([&] { return split_lines(view(data), keep_blank); });
    return nb::make_tuple(to_numpy(lines.starts), to_numpy(lines.ends), to_numpy(lines.numbers), lines.total);
  });
  m.def("outline", [](In<uint8_t> data, Int64s starts, Int64s ends) -> nb::object {
    auto found = unlocked([&] { return outline(view(data), view(starts), view(ends)); });
    if (!found) return nb::none();
    return nb::make_tuple(std::move(found->strings), std::move(found->shapes), to_numpy(found->shape_of),
                          to_numpy(found->first_string));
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
      .def("take",
           [](const Texts& texts, Int64s at) { return unlocked([&] { return texts.take(view(at)); }); })
      .def("hashes",
           [](const Texts& texts, uint64_t key) {
             return tabulate<uint64_t>(
                 texts.size(), [&](size_t i) { return hash_bytes(key, texts[i].data, texts[i].size); });
           })
      .def("strings", [](const Texts& texts) {
        nb::list strings;
        for (size_t i = 0; i < texts.size(); ++i)
          strings.append(nb::str(reinterpret_cast<const char*>(texts[i].data), texts[i].size));
        return strings;
      });
}

void bind_hash(nb::module_& m) {
  m.def("hash", &tok::hash);
  m.def("hashes", [](uint64_t key, Int64s counters) {
    return tabulate<uint64_t>(counters.size(), [&](size_t i) { return tok::hash(key, counters.data()[i]); });
  });
  m.def("permute", [](uint64_t key, uint64_t size, Int64s indices) {
    const Permutation permutation(key, size);
    return tabulate<int64_t>(indices.size(), [&](size_t i) {
      if (static_cast<uint64_t>(indices.data()[i]) >= size) throw std::out_of_range("not in the permutation");
      return permutation(indices.data()[i]);
    });
  });
}

void bind_learning(nb::module_& m) {
  nb::class_<Normalizer>(m, "Normalizer").def(nb::init<bool, bool, bool, bool>());
  nb::class_<Counter>(m, "Counter")
      .def(nb::init<Normalizer, size_t>())
      .def("count", [](Counter& counter, const Texts& texts) {
        int64_t too_long;
        Words words = unlocked([&] { return counter.count(texts, too_long); });
        return nb::make_tuple(to_numpy(words), too_long);
      });
  nb::class_<Tally>(m, "Tally")
      .def(nb::init<>())
      .def("__len__", &Tally::size)
      .def_ro("dropped", &Tally::dropped)
      .def("add",
           [](Tally& tally, In<uint8_t> text, Int64s ends, Int64s counts, Int64s documents, size_t budget) {
             const WordsView words{view(text), view(ends), view(counts), view(documents)};
             unlocked([&] { tally.add(words, budget); });
           })
      .def("letters", &Tally::letters, Unlocked())
      .def("documents_of",
           [](const Tally& tally, In<uint8_t> text, Int64s ends) {
             const WordsView words{view(text), view(ends), {}, {}};
             return tabulate<int64_t>(ends.size(), [&](size_t i) { return tally.documents_of(words[i]); });
           })
      .def("share_in_one_document",
           [](const Tally& tally) {
             const View<int64_t> documents = tally.words.documents.view();
             return std::count(documents.begin(), documents.end(), 1) /
                    std::max(1.0, std::accumulate(documents.begin(), documents.end(), 0.0));
           })
      .def("take_words",
           [](Tally& tally) {
             Words words = std::exchange(tally, Tally()).words;
             return to_numpy(words);
           })
      .def("learn", [](Tally& tally, Int64s alphabet, size_t size, int64_t min_count, size_t budget) {
        return unlocked([&] {
          tally.keep_commonest(budget, kLearnerPrice);
          return learn(tally.words, view(alphabet), size, min_count);
        });
      });
}

template <class Cell>
void bind_attention(nb::module_& m) {
  m.def(
      "attention",
      [](Out<Cell> out, In<int32_t> segments, Cell on, Cell off) {
        if (segments.ndim() != 2 || out.size() != segments.size() * segments.shape(1))
          throw std::invalid_argument("the arrays do not match");
        unlocked([&] { attention(view(segments), segments.shape(1), on, off, out.data()); });
      },
      nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg());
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

template <class Id>
void bind_rows(nb::module_& m) {
  using Stored = std::tuple<int64_t, In<Id>, Int64s, In<uint32_t>>;
  m.def(
      "gather_rows",
      [](Out<Id> out, Out<uint8_t> marks, std::vector<Stored> stored, size_t width, Int64s rows) {
        bool match = out.ndim() == 2 && out.shape(0) == rows.size() && out.shape(1) >= width &&
                     marks.size() == out.size();
        std::vector<PackedFile<Id>> files;
        for (const auto& [first_row, tokens, firsts, lengths] : stored) {
          match = match && tokens.size() + width == firsts.size() * width;
          files.push_back({tokens.data(), view(firsts), view(lengths), first_row});
        }
        if (!match) throw std::invalid_argument("the arrays do not match");
        unlocked([&] { gather_rows(files, width, view(rows), out.data(), marks.data(), out.shape(1)); });
      },
      nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg());
  m.def(
      "mask_rows",
      [](Out<Id> shown, Out<uint8_t> marks, Int64s rows, uint64_t key, In<uint8_t> kinds, Int64s replacements,
         int64_t mask_id, double probability) {
        if (shown.ndim() != 2 || shown.shape(0) != rows.size() || marks.size() != shown.size())
          throw std::invalid_argument("the arrays do not match");
        const Masking masking{view(kinds), view(replacements), mask_id, probability};
        unlocked([&] { mask_rows(masking, key, view(rows), shown.shape(1), shown.data(), marks.data()); });
      },
      nb::arg().noconvert(), nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg());
  bind_widen<Id, int64_t>(m);
  bind_widen<Id, int32_t>(m);
}

template <class Id>
void bind_ids(nb::module_& m, const char* encoder_name) {
  nb::class_<Encoder<Id>>(m, encoder_name)
      .def(nb::init<const WordPiece&, Normalizer>(), nb::keep_alive<1, 2>())
      .def("encode", [](Encoder<Id>& encoder, const Texts& texts) {
        Encoded<Id> encoded = unlocked([&] { return encoder.encode(texts); });
        return nb::make_tuple(to_numpy(encoded.ids), to_numpy(encoded.offsets));
      });
  m.def("count", [](In<Id> ids, Id wanted) { return unlocked([&] { return count(view(ids), wanted); }); });
  m.def("spell", [](const Texts& spellings, In<Id> ids, Int64s offsets) {
    auto lines = unlocked([&] { return spell(spellings, view(ids), view(offsets)); });
    return to_numpy(lines);
  });
  m.def(
      "copy_spans",
      [](Out<Id> out, std::vector<In<Id>> arrays, Int64s source_of, Int64s starts, Int64s counts, Int64s to) {
        std::vector<View<Id>> sources;
        for (const auto& array : arrays) sources.push_back(view(array));
        unlocked([&] {
          copy_spans(sources, view(source_of), view(starts), view(counts), view(to), out.data(), out.size());
        });
      },
      nb::arg().noconvert(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace

NB_MODULE(_native, m) {
  nb::set_leak_warnings(false);  // a worker thread may still hold a block when the interpreter exits
  bind_texts(m);
  bind_hash(m);
  bind_learning(m);
  nb::class_<WordPiece>(m, "WordPiece")
      .def("__init__", [](WordPiece* self, const Texts& pieces, Int64s ids, const std::string& prefix,
                          uint32_t unknown_id, size_t max_characters) {
        unlocked([&] { new (self) WordPiece(pieces, view(ids), prefix, unknown_id, max_characters); });
      });
  bind_ids<uint16_t>(m, "Encoder16");
  bind_ids<uint32_t>(m, "Encoder32");
  bind_rows<uint16_t>(m);
  bind_rows<uint32_t>(m);
  bind_segments<int64_t>(m);
  bind_segments<int32_t>(m);
  bind_attention<bool>(m);
  bind_attention<float>(m);
  m.def("best_fit", [](Int64s lengths, int64_t capacity) {
    auto rows = unlocked([&] { return best_fit(view(lengths), capacity); });
    return to_numpy(rows);
  });
}
