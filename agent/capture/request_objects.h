// Steps into a framework's objects. Each takes null or an object of the wrong type, and then gives
// null, so that they chain. They need the GIL and run no application code. The references are
// strong because, without a GIL, another thread may change what they were read from.
#pragma once

#include "agent/cpython/python.h"

#include <string_view>

#include "agent/capture/children.h"
#include "agent/cpython/objects.h"

namespace frametap::capture {

using cpython::Ref;

inline Ref Hold(PyObject* object) {
  return Ref(object != nullptr ? cpython::NewRef(object) : nullptr);
}

inline bool IsDict(const Ref& object) { return object && PyDict_Check(object.get()); }
inline bool IsStr(const Ref& object) { return object && PyUnicode_Check(object.get()); }

inline Ref Item(const Ref& dict, std::string_view key) {
  if (!IsDict(dict)) return nullptr;
  const cpython::ObjectLock lock(dict.get());
  return lock ? Hold(cpython::FindEntry(cpython::DictEntries(dict.get()), key)) : nullptr;
}

// A stored attribute or slot, or a named tuple's field; never a property.
inline Ref Attribute(const Ref& object, std::string_view name) {
  if (!object) return nullptr;
  Ref found;
  const cpython::ObjectLock lock(object.get());
  const auto visit = [&](const Field& field) {
    if (field.key != nullptr ? cpython::IsString(field.key, name) : field.name == name) {
      found = Hold(field.value);
    }
    return !found;
  };
  const Shape shape = PyTuple_Check(object.get()) ? Shape::kNamedTuple : Shape::kObject;
  if (lock) ForEachField(object.get(), shape, visit);
  return found;
}

// Calls `bool visit(PyObject*)` with the items of a list, tuple or set, until it returns false.
template <typename Visit>
void ForEachMember(const Ref& container, Visit visit) {
  PyObject* object = container.get();
  if (object == nullptr) return;
  const bool set = PyAnySet_CheckExact(object);
  if (!set && !PyList_Check(object) && !PyTuple_Check(object)) return;
  const cpython::ObjectLock lock(object);
  if (lock) ForEachItem(object, set ? Shape::kSet : Shape::kList, visit);
}

}  // namespace frametap::capture
