// Gives each function its index and its definition. Everything needs the GIL.
#pragma once

#include "agent/cpython/code_slot.h"
#include "agent/cpython/frames.h"

#include <array>
#include <string>
#include <string_view>

#include "agent/buffer/records.h"
#include "agent/buffer/writer.h"

namespace frametap::hook {

// What is kept on a code object: the code of its call record, so that a hook only adds the time.
// Zero means not seen yet.
using Tag = uint64_t;
inline constexpr Tag kResumableTag = Tag{1} << 32;

inline constinit cpython::CodeSlot tags;

// Seen before, and no generator or coroutine.
inline bool IsPlain(Tag tag) { return tag - 1 < kResumableTag - 1; }
inline buffer::FunctionIndex IndexOf(Tag tag) { return buffer::OperandOf(tag); }

// Call once, before the rest. False if code objects have no room for a tag.
bool PrepareFunctions();

// Code that is equal in name, file and line shares an index, so `eval` in a loop adds nothing.
// Past the limits on their number and size, functions get kOtherFunction.
Tag DefineFunction(const cpython::Frame* frame);

inline Tag TagOf(const cpython::Frame* frame) {
  const Tag tag = tags.Get(cpython::CodeOf(frame));
  return tag != 0 ? tag : DefineFunction(frame);
}

// For what has a name but no frame: a C or Cython function, or an exception's type.
buffer::FunctionIndex DefineName(std::string_view name, const std::string& file = {},
                                 uint32_t first_line = 0);

// `package.module.Class.method`, as UTF-8.
std::string FullName(PyObject* globals, PyObject* qualified_name);

// As much as fits in a definition. A surrogate, as in a file name that is not UTF-8, becomes
// U+FFFD.
std::string Utf8Of(PyObject* text);

// The parts of a definition, with no lock or allocation. `module` is the globals' `__name__`, if
// any.
using FunctionText = std::array<char, kMaxFunctionTextBytes>;
std::string_view FullName(PyObject* module, PyObject* qualified_name, FunctionText& room);
std::string_view Utf8Of(PyObject* text, FunctionText& room);
buffer::FunctionKind KindOf(const PyCodeObject* code);
buffer::Definition DefinitionOf(std::string_view name, std::string_view file, uint32_t first_line,
                                buffer::FunctionKind kind);

std::string NameOf(buffer::FunctionIndex function);

// A new buffer needs them all again, since the tags stay.
void CopyDefinitionsTo(buffer::Writer& writer);

}  // namespace frametap::hook
