// tok._native: buffers in, flat buffers out, the GIL released. _native.pyi documents each name.
#include <nanobind/nanobind.h>

namespace tok {
void bind_base(nanobind::module_& m);
void bind_text(nanobind::module_& m);
void bind_encode(nanobind::module_& m);
void bind_decode(nanobind::module_& m);
void bind_learn(nanobind::module_& m);
void bind_clean(nanobind::module_& m);
void bind_quality(nanobind::module_& m);
void bind_pack(nanobind::module_& m);
void bind_batch(nanobind::module_& m);
}  // namespace tok

NB_MODULE(_native, m) {
  nanobind::set_leak_warnings(false);  // a worker thread may still hold a block when the interpreter exits
  tok::bind_base(m);
  tok::bind_text(m);
  tok::bind_encode(m);
  tok::bind_decode(m);
  tok::bind_learn(m);
  tok::bind_clean(m);
  tok::bind_quality(m);
  tok::bind_pack(m);
  tok::bind_batch(m);
}
