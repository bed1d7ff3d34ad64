// The rules of Gopher, C4 and FineWeb.
#include "bindings/arrays.h"
#include "quality/characters.h"
#include "quality/judging.h"

namespace tok {

void bind_quality(nb::module_& m) {
  m.def("judge_quality", [](const Texts& texts, In<double> thresholds, In<uint64_t> rules) {
    quality::Judged judged = unlocked([&] { return quality::judge(texts, view(thresholds), view(rules)); });
    return nb::make_tuple(to_numpy(judged.failed), to_numpy(judged.values), to_numpy(judged.acted),
                          std::move(judged.texts), to_numpy(judged.bytes_cut),
                          std::move(judged.removed_lines), to_numpy(judged.removed_by));
  });
  m.def("have_unspaced_script", [](const Texts& texts) {
    return tabulate<bool>(texts.size(),
                          [&](size_t i) { return quality::Kinds::shared().has_unspaced(texts[i]); });
  });
}

}  // namespace tok
