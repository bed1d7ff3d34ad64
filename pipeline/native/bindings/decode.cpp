// Ids to text.
#include "bindings/arrays.h"
#include "decode/piece_bytes.h"

namespace tok {
namespace {

// Fewer ids are joined in less time than it takes to give up the GIL and get it back.
constexpr size_t kUnlockedIds = 1024;

// Empty unless `list` is a list of plain ints, each of them below `limit` and not negative.
std::optional<Buffer<uint32_t>> ids_in(nb::handle list, size_t limit) {
  if (!PyList_CheckExact(list.ptr())) return std::nullopt;
  Buffer<uint32_t> ids(PyList_Size(list.ptr()));
  for (size_t i = 0; i < ids.size(); ++i) {
    PyObject* const item = PyList_GetItem(list.ptr(), i);
    if (!PyLong_CheckExact(item)) return std::nullopt;
    int overflow;
    const size_t id = PyLong_AsLongAndOverflow(item, &overflow);  // -1 if it does not fit
    if (id >= limit) return std::nullopt;
    ids[i] = id;
  }
  return ids;
}

nb::object decode(const PieceBytes& pieces, nb::handle list, bool skip_special) {
  const auto ids = ids_in(list, pieces.size());
  if (!ids) return nb::none();
  auto join = [&] { return pieces.join(ids->view(), skip_special); };
  const Buffer<uint8_t> bytes = ids->size() < kUnlockedIds ? join() : unlocked(join);
  PyObject* const text = PyUnicode_DecodeUTF8(reinterpret_cast<char*>(bytes.data()), bytes.size(), "replace");
  if (!text) throw nb::python_error();
  return nb::steal(text);
}

}  // namespace

void bind_decode(nb::module_& m) {
  using Listed = std::tuple<uint32_t, nb::bytes, bool>;
  nb::class_<PieceBytes>(m, "PieceBytes")
      .def("__init__",
           [](PieceBytes* self, const Pieces& pieces, const std::vector<Listed>& listed, size_t size) {
             std::vector<PieceBytes::Added> added;
             for (const auto& [id, bytes, is_special] : listed)
               added.push_back({id, {bytes.c_str(), bytes.size()}, is_special});
             unlocked([&] { new (self) PieceBytes(pieces, added, size); });
           })
      .def("decode", &decode);
}

}  // namespace tok
