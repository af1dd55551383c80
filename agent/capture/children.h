// The items and fields of an object, by its shape. The rules of agent/cpython/objects.h apply: the
// caller holds an ObjectLock on the object, and `visit` returns whether to go on.
#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <string_view>

#include "agent/capture/shape.h"
#include "agent/cpython/native_objects.h"
#include "agent/cpython/objects.h"

namespace frametap::capture {

struct Field {
  // An instance dict's key, which is nearly always a string; or null, and then `name` is set.
  PyObject* key = nullptr;
  std::string_view name;
  // Null for a model's field that has not been loaded.
  PyObject* value = nullptr;
};

// A borrowed `bool(const Field&)`.
class FieldVisitor {
 public:
  template <typename Visit>
  FieldVisitor(const Visit& visit)  // NOLINT(google-explicit-constructor)
      : context_(&visit), call_([](const void* context, const Field& field) {
          return (*static_cast<const Visit*>(context))(field);
        }) {}

  bool operator()(const Field& field) const { return call_(context_, field); }

 private:
  const void* context_;
  bool (*call_)(const void*, const Field&);
};

// Slots and attributes, without the bookkeeping of model libraries. False if `visit` stopped it, or
// if another thread held a part of the object for too long.
bool ForEachField(PyObject* object, Shape shape, FieldVisitor visit);
size_t FieldCount(PyObject* object, Shape shape);

// The slot or attribute of that name, or null. For objects whose attributes do not change.
PyObject* FindField(PyObject* object, std::string_view name);

// These two are for lists, tuples, deques and sets.
inline size_t ItemCount(PyObject* object, Shape shape) {
  return shape == Shape::kSet ? PySet_GET_SIZE(object) : Py_SIZE(object);
}

template <typename Visit>
bool ForEachItem(PyObject* object, Shape shape, Visit visit) {
  if (shape == Shape::kSet) return cpython::ForEachInSet(object, visit);
  if (shape == Shape::kDeque) return cpython::ForEachInDeque(object, visit);
  for (PyObject* item : cpython::SequenceItems(object)) {
    // A list or tuple that C code is still filling has null items.
    if (item == nullptr || !visit(item)) return false;
  }
  return true;
}

}  // namespace frametap::capture
