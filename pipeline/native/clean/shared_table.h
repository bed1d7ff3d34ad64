// Changing a table of numbers that other threads or processes are changing too, so that no change is lost.
#pragma once

#include <stdexcept>

#include "base/buffer.h"

namespace tok {

inline void check_rows(size_t table_size, View<int64_t> rows, View<int64_t> values) {
  if (rows.size != values.size) throw std::invalid_argument("there must be a value for each row");
  for (int64_t row : rows)
    if (static_cast<uint64_t>(row) >= table_size) throw std::out_of_range("a row lies outside the table");
}

// Each of the rows becomes the larger of itself and its value.
inline void raise_at(int64_t* table, size_t table_size, View<int64_t> rows, View<int64_t> values) {
  check_rows(table_size, rows, values);
  for (size_t i = 0; i < rows.size; ++i) {
    int64_t seen = __atomic_load_n(table + rows[i], __ATOMIC_RELAXED);
    while (seen < values[i] && !__atomic_compare_exchange_n(table + rows[i], &seen, values[i], true,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }
}

inline void add_at(int64_t* table, size_t table_size, View<int64_t> rows, View<int64_t> values) {
  check_rows(table_size, rows, values);
  for (size_t i = 0; i < rows.size; ++i) __atomic_fetch_add(table + rows[i], values[i], __ATOMIC_RELAXED);
}

}  // namespace tok
