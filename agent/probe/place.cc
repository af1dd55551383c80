#include "agent/probe/place.h"

#include <array>

#include "agent/cpython/lines.h"
#include "agent/hook/functions.h"

namespace frametap::probe {
namespace {

buffer::Place PlaceAt(const cpython::Frame* frame, int offset) {
  struct Known {
    const PyCodeObject* code;
    int offset;
    buffer::Place place;
  };
  static constinit std::array<Known, 1024> cache{};

  PyCodeObject* code = cpython::CodeOf(frame);
  const buffer::FunctionIndex function = hook::IndexOf(hook::TagOf(frame));
  Known& known = cache[(function * 61 + offset / 2) % cache.size()];
  // Other code can come to have the same address, but hardly the same name, file and line too.
  if (known.code != code || known.offset != offset || known.place.function != function) {
    const int line = PyCode_Addr2Line(code, offset);
    known = {
        code, offset, {function, static_cast<uint32_t>(line > 0 ? line : code->co_firstlineno)}};
  }
  return known.place;
}

}  // namespace

buffer::Place PlaceOf(cpython::Frame* frame) { return PlaceAt(frame, cpython::OffsetOf(frame)); }

buffer::Place PlaceOf(const cpython::Frame* frame, const PyTracebackObject* entry) {
  return PlaceAt(frame, entry->tb_lasti);
}

}  // namespace frametap::probe
