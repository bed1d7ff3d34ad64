// Signatures of documents, the runs of words that they share with others, and the tables of their matches.
#include "bindings/arrays.h"
#include "clean/lines.h"
#include "clean/minhash.h"
#include "clean/runs.h"
#include "clean/shared_table.h"
#include "clean/words.h"

namespace tok {

void bind_clean(nb::module_& m) {
  m.attr("MIN_HASHES") = kMinHashes;
  m.def("min_hashes", [](const Texts& texts) {
    Buffer<uint16_t> signatures(texts.size() * kMinHashes);
    unlocked([&] { min_hashes(texts, signatures.data()); });
    return to_numpy(signatures);
  });
  m.def("letter_hashes", [](const Texts& texts, uint64_t key) {
    return tabulate<uint64_t>(texts.size(), [&](size_t i) { return hash_letters(key, texts[i]); });
  });
  m.def("line_hashes", [](const Texts& texts, uint64_t key) {
    Buffer<uint64_t> hashes = unlocked([&] { return line_hashes(texts, key); });
    return to_numpy(hashes);
  });
  m.def("without_lines", [](const Texts& texts, In<uint8_t> goes) {
    WithoutLines made = unlocked([&] { return without_lines(texts, view(goes)); });
    return nb::make_tuple(std::move(made.texts), std::move(made.removed), to_numpy(made.gone),
                          to_numpy(made.left));
  });
  m.def("runs_of", [](const Texts& items, size_t shortest, size_t longest) {
    Runs runs = unlocked([&] { return runs_of(items, {shortest, longest}); });
    return nb::make_tuple(to_numpy(runs.hashes), to_numpy(runs.openings), to_numpy(runs.items),
                          runs.without_letters);
  });
  m.def(
      "add_openings",
      [](Out<uint64_t> filter, In<uint64_t> openings) {
        unlocked([&] { add_openings(view(openings), filter.data(), filter.size()); });
      },
      nb::arg().noconvert(), nb::arg());
  m.def("find_runs",
        [](const Texts& texts, size_t shortest, size_t longest, In<uint64_t> filter, In<uint64_t> hashes) {
          FoundRuns found =
              unlocked([&] { return find_runs(texts, {shortest, longest}, view(filter), view(hashes)); });
          return nb::make_tuple(to_numpy(found.documents), to_numpy(found.runs));
        });
  for (auto [name, change] : {std::pair("raise_at", &raise_at), std::pair("add_at", &add_at)})
    m.def(
        name,
        [change = change](Out<int64_t> table, Int64s rows, Int64s values) {
          unlocked([&] { change(table.data(), table.size(), view(rows), view(values)); });
        },
        nb::arg().noconvert(), nb::arg(), nb::arg());
}

}  // namespace tok
