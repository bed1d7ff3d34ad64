// Text to ids: the steps, splitters and models that an encoder is made of.
#include <nanobind/stl/string_view.h>

#include "bindings/arrays.h"
#include "encode/encoder.h"
#include "encode/model/bpe.h"
#include "encode/model/model_lists.h"
#include "encode/model/unigram.h"
#include "encode/model/wordpiece.h"
#include "encode/prepare/added_tokens.h"
#include "encode/prepare/steps.h"
#include "encode/spelling.h"

namespace tok {
namespace {

void bind_steps(nb::module_& m) {
  nb::class_<Step>(m, "Step");
  m.def("prepend", &prepend);
  m.def("replace", &replace);
  m.def("collapse_spaces", &collapse_spaces);
  m.def("strip", &strip);
  m.def("space_words", &space_words);
  m.def("isolate_words", &isolate_words);
  m.def("bert_normalize", &bert_normalize);
  m.def("nfc", &nfc);
  m.def("precompiled", [](In<uint8_t> charsmap) { return precompiled(view(charsmap)); });
  m.def("isolate_runs", &isolate_runs);
  m.def("prepare", [](const Steps& steps, const Texts& texts) {
    Preparer preparer;
    const Stream stream = unlocked([&] { return preparer.run(steps, {texts.bytes(), {}}); });
    return nb::bytes(stream.text.data, stream.text.size);
  });

  using Listed = std::tuple<std::string, uint32_t, bool, bool, bool, bool>;
  nb::class_<AddedTokens, Step>(m, "AddedTokens")
      .def("__init__",
           [](AddedTokens* self, const std::vector<Listed>& listed) {
             std::vector<AddedToken> tokens;
             for (const auto& [content, id, stays_text, single_word, lstrip, rstrip] : listed)
               tokens.push_back({content, id, stays_text, single_word, lstrip, rstrip});
             new (self) AddedTokens(std::move(tokens));
           })
      .def(
          "trusting", [](const AddedTokens& tokens, Int64s ranges) { return tokens.trusting(view(ranges)); },
          nb::keep_alive<0, 1>())
      .def("find_documents", &AddedTokens::find_documents, Unlocked());
}

// Each document's words, by way of its chunks.
std::vector<std::vector<std::string>> words_of(const Splitter& prototype, const Texts& texts) {
  const auto splitter = prototype.clone();
  std::vector<std::string> spellings;
  const auto cache = std::make_unique<WordCache<uint32_t>>();
  const auto encoded = cache->run(*splitter, {texts.bytes(), {}}, [&](Bytes chunk, Buffer<uint32_t>& ids) {
    std::vector<Bytes> words;
    splitter->split(chunk, words);
    for (Bytes word : words) {
      ids.push(spellings.size());
      spellings.emplace_back(word.begin(), word.end());
    }
  });
  std::vector<std::vector<std::string>> documents(texts.size());
  for (size_t d = 0; d < texts.size(); ++d)
    for (int64_t i = encoded.offsets[d]; i < encoded.offsets[d + 1]; ++i)
      documents[d].push_back(spellings[encoded.ids[i]]);
  return documents;
}

void bind_splitters(nb::module_& m) {
  nb::class_<Normalizer>(m, "Normalizer").def(nb::init<bool, bool, bool, bool>());
  nb::class_<Pattern>(m, "Pattern")
      .def("__init__", [](Pattern* self, unsigned family, unsigned contractions, size_t digits, bool marks) {
        if (family > 3 || contractions > 3) throw std::invalid_argument("no such pattern");
        new (self) Pattern{Pattern::Family(family), Pattern::Contractions(contractions), digits, marks};
      });
  nb::class_<Splitter>(m, "Splitter").def("words", &words_of, Unlocked());
  nb::class_<BertSplitter, Splitter>(m, "BertSplitter").def(nb::init<Normalizer>());
  nb::class_<PatternSplitter, Splitter>(m, "PatternSplitter").def(nb::init<Pattern>());
  nb::class_<JunctionSplitter, Splitter>(m, "JunctionSplitter")
      .def(
          "__init__",
          [](JunctionSplitter* self, const Bpe* model, bool before_spaces) {
            Junctions junctions = model ? model->junctions() : Junctions();
            if (before_spaces) junctions.cut_before_spaces();
            new (self) JunctionSplitter(junctions);
          },
          nb::arg().none(), nb::arg())
      .def("keeping_words", &JunctionSplitter::keeping_words);
}

std::optional<uint32_t> find_piece(const Pieces& pieces, std::string_view piece) {
  const uint32_t id = pieces.find(piece);
  return id == kNoId ? std::nullopt : std::optional(id);
}

nb::object model_lists_in(nb::bytes source) {
  const Bytes json = bytes_of({source.c_str(), source.size()});
  const auto lists = unlocked([&] { return find_model_lists(json); });
  if (!lists) return nb::none();
  nb::dict places;
  for (const auto& [key, value] : {std::pair("vocab", lists->vocab), std::pair("merges", lists->merges)})
    if (value.size) places[key] = nb::make_tuple(value.begin() - json.data, value.end() - json.data);
  return places;
}

void bind_models(nb::module_& m) {
  m.def("find_model_lists", &model_lists_in);
  nb::class_<Pieces>(m, "Pieces")
      .def("__init__",
           [](Pieces* self, In<uint8_t> json) { unlocked([&] { new (self) Pieces(view(json)); }); })
      .def("__len__", &Pieces::size)
      .def_prop_ro("distinct", &Pieces::distinct)
      .def_prop_ro("id_limit", &Pieces::id_limit)
      .def("__getitem__",
           [](const Pieces& pieces, size_t index) {
             if (index >= pieces.size()) throw nb::index_error();
             return nb::str(reinterpret_cast<const char*>(pieces[index].data), pieces[index].size);
           })
      .def("find", &find_piece)
      .def("find", [](const Pieces& pieces,
                      nb::bytes piece) { return find_piece(pieces, {piece.c_str(), piece.size()}); })
      .def("ids",
           [](const Pieces& pieces) {
             return tabulate<int64_t>(pieces.size(), [&](size_t i) { return pieces.id(i); });
           })
      .def(
          "texts",
          [](const Pieces& pieces) {
            Texts::Builder texts(0);
            for (size_t index = 0; index < pieces.size(); ++index) texts.add(pieces[index]);
            return texts.finish();
          },
          Unlocked());
  nb::class_<Model>(m, "Model");
  nb::class_<WordPiece, Model>(m, "WordPiece")
      .def(nb::init<const Pieces&, const std::string&, uint32_t, size_t>(), Unlocked());
  nb::class_<Bpe, Model>(m, "Bpe").def(
      "__init__",
      [](Bpe* self, std::shared_ptr<Pieces> pieces, In<uint8_t> merges, bool byte_level, bool ignore_merges,
         bool byte_fallback, bool fuse_unknown, std::optional<uint32_t> unknown_id) {
        const BpeSettings settings{byte_level, ignore_merges, byte_fallback, fuse_unknown,
                                   unknown_id.value_or(kNoId)};
        unlocked([&] { new (self) Bpe(pieces, view(merges), settings); });
      },
      nb::arg(), nb::arg(), nb::kw_only(), nb::arg("byte_level"), nb::arg("ignore_merges"),
      nb::arg("byte_fallback"), nb::arg("fuse_unknown"), nb::arg("unknown_id").none());
  nb::class_<Unigram, Model>(m, "Unigram")
      .def("__init__", [](Unigram* self, const Pieces& pieces, uint32_t unknown_id, bool byte_fallback,
                          const std::vector<int64_t>& hidden) {
        unlocked(
            [&] { new (self) Unigram(pieces, unknown_id, byte_fallback, {hidden.data(), hidden.size()}); });
      });
}

// One text to a list, with none of the arrays that would take a sentence longer to make than its ids.
template <class Id>
nb::object encode_text(Encoder<Id>& encoder, const Steps& steps, nb::handle text) {
  const auto utf8 = nb::steal<nb::bytes>(PyUnicode_AsUTF8String(text.ptr()));
  if (!utf8.is_valid()) throw nb::python_error();
  const Bytes bytes = bytes_of({utf8.c_str(), utf8.size()});
  const Encoded<Id> encoded = unlocked([&] {
    Texts::Builder texts(bytes.size + 1);
    texts.add(bytes);
    return encoder.encode(steps, texts.finish().value());
  });
  const nb::object list = nb::steal(PyList_New(encoded.ids.size()));
  if (!list.is_valid()) throw nb::python_error();
  for (size_t i = 0; i < encoded.ids.size(); ++i) {
    PyObject* const id = PyLong_FromLong(encoded.ids[i]);
    if (!id) throw nb::python_error();
    PyList_SetItem(list.ptr(), i, id);
  }
  return list;
}

template <class Id>
void bind_encoder(nb::module_& m, const char* name) {
  nb::class_<Encoder<Id>>(m, name)
      .def(nb::init<const Splitter&, std::shared_ptr<const Model>>())
      .def("encode_text", &encode_text<Id>)
      .def("encode", [](Encoder<Id>& encoder, const Steps& steps, const Texts& texts) {
        Encoded<Id> encoded = unlocked([&] { return encoder.encode(steps, texts); });
        return nb::make_tuple(to_numpy(encoded.ids), to_numpy(encoded.offsets));
      });
  m.def("count", [](In<Id> ids, Id wanted) { return unlocked([&] { return count(view(ids), wanted); }); });
  m.def("spell", [](const Texts& spellings, In<Id> ids, Int64s offsets) {
    auto lines = unlocked([&] { return spell(spellings, view(ids), view(offsets)); });
    return to_numpy(lines);
  });
}

}  // namespace

void bind_encode(nb::module_& m) {
  bind_models(m);
  bind_splitters(m);
  bind_steps(m);
  bind_encoder<uint16_t>(m, "Encoder16");
  bind_encoder<uint32_t>(m, "Encoder32");
}

}  // namespace tok
