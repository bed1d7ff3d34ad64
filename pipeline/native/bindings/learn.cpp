// Counting words, and choosing pieces.
#include <numeric>

#include "bindings/arrays.h"
#include "learn/bpe/model_json.h"
#include "learn/bpe/ranks.h"
#include "learn/counter.h"
#include "learn/pattern_counter.h"
#include "learn/wordpiece/learner.h"

namespace tok {

static nb::tuple to_numpy(Words& words) {
  return nb::make_tuple(to_numpy(words.text), to_numpy(words.ends), to_numpy(words.counts),
                        to_numpy(words.documents));
}

static Bytes view(const nb::bytes& bytes) {
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

static nb::tuple learn_bpe(Tally& tally, size_t size, int64_t min_count, std::vector<nb::bytes> forbidden,
                           size_t budget, const std::vector<std::string>& letters, size_t threads) {
  Tally forbidden_pieces;
  for (const nb::bytes& piece : forbidden) forbidden_pieces.index_of(view(piece));
  bpe::Learned learned;
  const bpe::ModelJson json = unlocked([&] {
    tally.keep_commonest(budget, bpe::kPrice);
    learned = bpe::learn(tally.words, size, min_count, forbidden_pieces, threads);
    return bpe::model_json(learned, letters);
  });
  return nb::make_tuple(nb::bytes(json.vocab.data(), json.vocab.size()),
                        nb::bytes(json.merges.data(), json.merges.size()), learned.ends.size(),
                        learned.unused);
}

static nb::object first_parts(std::vector<nb::bytes> pieces) {
  bpe::Ranks ranks;
  for (const nb::bytes& piece : pieces) ranks.add(view(piece));
  bpe::Ranks::Scratch scratch;
  return tabulate<int64_t>(ranks.size(), [&](size_t rank) { return ranks.first_part(ranks[rank], scratch); });
}

void bind_learn(nb::module_& m) {
  nb::class_<Counter>(m, "Counter")
      .def(nb::init<const Splitter&, size_t>(), nb::arg(), nb::arg("max_characters") = SIZE_MAX)
      .def("count", [](Counter& counter, const Texts& texts) {
        int64_t too_long;
        Words words = unlocked([&] { return counter.count(texts, too_long); });
        return nb::make_tuple(to_numpy(words), too_long);
      });
  nb::class_<PatternCounter>(m, "PatternCounter")
      .def(nb::init<Pattern>())
      .def("count", [](PatternCounter& counter, const Texts& texts) {
        Words words = unlocked([&] { return counter.count(texts); });
        return nb::make_tuple(to_numpy(words), 0);
      });
  m.attr("MOST_BPE_PIECES") = bpe::kMostPieces;
  m.def("first_parts", &first_parts);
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
      .def("draw_evenly",
           [](const Tally& tally, size_t points) {
             Words drawn = unlocked([&] { return draw_evenly(tally.words, points); });
             return to_numpy(drawn);
           })
      .def("take_words",
           [](Tally& tally) {
             Words words = std::exchange(tally, Tally()).words;
             return to_numpy(words);
           })
      .def("take_shares",
           [](Tally& tally, size_t count) {
             std::vector<Words> shares = unlocked([&] { return shares_of(tally.words, count); });
             tally = Tally();
             nb::list arrays;
             for (Words& share : shares) arrays.append(to_numpy(share));
             return arrays;
           })
      .def("learn_bpe", &learn_bpe, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg("threads") = 1)
      .def(
          "learn_wordpiece",
          [](Tally& tally, Int64s alphabet, size_t size, int64_t min_count, size_t budget, size_t threads) {
            return unlocked([&] {
              tally.keep_commonest(budget, wordpiece::kPrice);
              return wordpiece::learn(tally.words, view(alphabet), size, min_count, threads);
            });
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("threads") = 1);
}

}  // namespace tok
