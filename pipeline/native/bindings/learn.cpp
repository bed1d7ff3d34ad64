// Counting words, and choosing pieces.
#include <numeric>

#include "bindings/arrays.h"
#include "encode/prepare/step.h"
#include "learn/bpe/model_json.h"
#include "learn/bpe/ranks.h"
#include "learn/chunk_counter.h"
#include "learn/counter.h"
#include "learn/encoded_words.h"
#include "learn/wordpiece/learner.h"

namespace tok {

static nb::tuple to_numpy(Words& words) {
  return nb::make_tuple(to_numpy(words.text), to_numpy(words.ends), to_numpy(words.counts),
                        to_numpy(words.documents));
}

static Bytes view(const nb::bytes& bytes) {
  return {static_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

static Tally tally_of(const std::vector<nb::bytes>& words) {
  Tally tally;
  for (const nb::bytes& word : words) tally.index_of(view(word));
  return tally;
}

// Returns the words, how many were too long, and the ids of the added tokens that the steps took out.
template <class Count>
static nb::tuple count_block(const Steps& steps, const Texts& texts, Count count) {
  int64_t too_long = 0;
  Buffer<uint32_t> added;
  Words words = unlocked([&] {
    Preparer preparer;
    const Stream stream = preparer.run(steps, {texts.bytes(), {}});
    added.append(stream.added.data, stream.added.size);
    return count(stream, too_long);
  });
  return nb::make_tuple(to_numpy(words), too_long, to_numpy(added));
}

static nb::tuple learn_bpe(Tally& tally, size_t size, int64_t min_count, std::vector<nb::bytes> forbidden,
                           size_t budget, const std::vector<std::string>& letters, size_t threads) {
  const Tally forbidden_pieces = tally_of(forbidden);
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

static nb::tuple extend_bpe(Tally& tally, const Bpe& model, size_t size, int64_t min_count,
                            std::vector<nb::bytes> forbidden, size_t budget, size_t threads) {
  const Tally forbidden_pieces = tally_of(forbidden);
  bpe::Learned learned = unlocked([&] {
    tally.keep_commonest(budget, bpe::kPrice);
    const bpe::OldVocab old(model);
    return bpe::learn(tally.words, size, min_count, forbidden_pieces, threads, &old);
  });
  return nb::make_tuple(to_numpy(learned.text), to_numpy(learned.ends), to_numpy(learned.first_parts),
                        to_numpy(learned.savings));
}

static nb::object uses_in(const Tally& tally, const Model& model, size_t size) {
  std::vector<int64_t> uses(size);
  unlocked([&] {
    for_each_encoded(model, tally.words, 0, tally.size(), [&](size_t index, View<uint32_t> ids) {
      for (uint32_t id : ids) uses.at(id) += tally.words.counts[index];
    });
  });
  return tabulate<int64_t>(size, [&](size_t id) { return uses[id]; });
}

static std::vector<std::vector<uint32_t>> encode_words(const Model& model, std::vector<nb::bytes> listed) {
  Words words;
  for (const nb::bytes& word : listed) append(words, view(word), 0, 0);
  std::vector<std::vector<uint32_t>> encoded;
  unlocked([&] {
    for_each_encoded(model, words, 0, listed.size(),
                     [&](size_t, View<uint32_t> ids) { encoded.emplace_back(ids.begin(), ids.end()); });
  });
  return encoded;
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
      .def("count", [](Counter& counter, const Steps& steps, const Texts& texts) {
        return count_block(steps, texts,
                           [&](Stream stream, int64_t& too_long) { return counter.count(stream, too_long); });
      });
  nb::class_<ChunkCounter>(m, "ChunkCounter")
      .def(nb::init<const Splitter&>())
      .def("count", [](ChunkCounter& counter, const Steps& steps, const Texts& texts) {
        return count_block(steps, texts, [&](Stream stream, int64_t&) { return counter.count(stream); });
      });
  m.def("encode_words", &encode_words);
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
      .def("uses_in", &uses_in)
      .def("extend_bpe", &extend_bpe)
      .def("learn_bpe", &learn_bpe, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg("threads") = 1)
      .def(
          "learn_wordpiece",
          [](Tally& tally, Int64s alphabet, size_t size, int64_t min_count, size_t budget, size_t threads,
             const WordPiece* old) {
            return unlocked([&] {
              tally.keep_commonest(budget, wordpiece::kPrice);
              return wordpiece::learn(tally.words, view(alphabet), size, min_count, threads, old);
            });
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("threads") = 1,
          nb::arg("old").none() = nb::none());
}

}  // namespace tok
