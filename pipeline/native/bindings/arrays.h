// What every binding shares: numpy's arrays in and out without a copy, and work with the GIL released.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "base/stored_ids.h"

namespace tok {

namespace nb = nanobind;

template <class T>
using In = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <class T>
using Out = nb::ndarray<T, nb::c_contig, nb::device::cpu>;
using Int64s = In<int64_t>;
using AnyIds = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class T>
View<T> view(const In<T>& array) {
  return {array.data(), array.size()};
}

// An array that is to be copied into one of Id, which must be of its type or wider.
template <class Id>
StoredIds stored_ids(const AnyIds& array) {
  const bool is_narrower = sizeof(Id) > 2 && array.dtype() == nb::dtype<uint16_t>();
  if (array.dtype() != nb::dtype<Id>() && !is_narrower)
    throw std::invalid_argument("the arrays do not match");
  return {array.data(), array.size(), array.itemsize()};
}

template <class T>
nb::object to_numpy(Buffer<T>& buffer) {
  const size_t size = buffer.size();
  T* data = buffer.release();
  const nb::capsule owner(data, [](void* memory) noexcept { std::free(memory); });
  return nb::cast(nb::ndarray<nb::numpy, T>(data, {size}, owner));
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

}  // namespace tok
