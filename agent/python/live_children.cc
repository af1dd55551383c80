#include "agent/python/live_children.h"

#include <algorithm>
#include <utility>

#include "agent/capture/children.h"
#include "agent/python/path_binding.h"

namespace frametap::python {
namespace {

using capture::Shape;
using cpython::NewRef;
using cpython::Ref;

// Borrowed while the objects are locked.
struct Child {
  PyObject* key;
  PyObject* value;
};

// The children of one form. The names of slots become strings, which `names` keeps alive.
bool Collect(PyObject* object, Shape shape, StepForm form, std::vector<Child>& children,
             std::vector<Ref>& names) {
  const auto add = [&children](PyObject* key, PyObject* value) {
    children.push_back({key, value});
    return true;
  };
  if (form == StepForm::kStringKey) return cpython::ForEachEntry(cpython::DictEntries(object), add);
  if (form == StepForm::kIndex) {
    return capture::ForEachItem(object, shape, [&](PyObject* item) { return add(nullptr, item); });
  }
  return capture::ForEachField(object, shape, [&](const capture::Field& field) {
    if (field.value == nullptr) return true;
    // The dict that holds an attribute is locked only during this call.
    names.emplace_back(NewRef(field.value));
    names.push_back(field.key != nullptr ? Ref(NewRef(field.key)) : DecodeText(field.name));
    return names.back() && add(names.back().get(), field.value);
  });
}

Ref Hold(PyObject* object) { return Ref(object != nullptr ? NewRef(object) : nullptr); }

// Joins each of the pairs from `first` on that has only a `b` to the one with the same key.
bool JoinByKey(std::vector<ChildPair>& pairs, size_t first) {
  const Ref places(PyDict_New());
  if (!places) return false;
  for (size_t i = first; i < pairs.size(); ++i) {
    ChildPair& pair = pairs[i];
    if (pair.a && pair.b) continue;
    if (pair.a) {
      const Ref place(PyLong_FromSize_t(i));
      if (!place || PyDict_SetItem(places.get(), pair.key.get(), place.get()) < 0) return false;
    } else if (PyObject* place = PyDict_GetItemWithError(places.get(), pair.key.get())) {
      pairs[PyLong_AsSize_t(place)].b = std::move(pair.b);
    } else if (PyErr_Occurred() != nullptr) {
      return false;
    }
  }
  const auto joined = [](const ChildPair& pair) { return !pair.a && !pair.b; };
  pairs.erase(std::remove_if(pairs.begin() + first, pairs.end(), joined), pairs.end());
  return true;
}

bool PairForm(PyObject* a, PyObject* b, Shape shape, StepForm form, std::vector<ChildPair>& pairs) {
  // No Python code runs while these are in use, so one set for each thread is enough.
  thread_local std::vector<Child> buffers[2];
  auto& [of_a, of_b] = buffers;
  of_a.clear();
  of_b.clear();
  const size_t first = pairs.size();
  std::vector<Ref> names;
  bool aligned = true;
  {
    const cpython::ObjectLock a_lock(a);
    const cpython::ObjectLock b_lock(b);
    if (!a_lock || !b_lock || !Collect(a, shape, form, of_a, names) ||
        !Collect(b, shape, form, of_b, names)) {
      if (PyErr_Occurred() != nullptr) return false;
      PyErr_SetString(PyExc_RuntimeError, "a value is being changed, and cannot be compared");
      return false;
    }
    const auto same_key = [&](size_t i) {
      return i < std::min(of_a.size(), of_b.size()) && PlainlyEqual(of_a[i].key, of_b[i].key);
    };
    for (size_t i = 0; i < of_a.size(); ++i) {
      PyObject* other = same_key(i) ? of_b[i].value : nullptr;
      aligned &= other != nullptr;
      if (other != nullptr && PlainlyEqual(of_a[i].value, other)) continue;
      pairs.push_back({form, i, Hold(of_a[i].key), Hold(of_a[i].value), Hold(other)});
    }
    for (size_t i = aligned ? of_a.size() : 0; i < of_b.size(); ++i) {
      if (!same_key(i)) pairs.push_back({form, i, Hold(of_b[i].key), {}, Hold(of_b[i].value)});
    }
  }
  constexpr size_t kKeptChildren = 4096;
  for (std::vector<Child>& buffer : buffers) {
    if (buffer.size() > kKeptChildren) buffer = std::vector<Child>();
  }
  return aligned || form == StepForm::kIndex || JoinByKey(pairs, first);
}

}  // namespace

AccessStep ChildPair::Step(bool missing) const {
  const auto index = static_cast<int64_t>(position);
  if (form == StepForm::kIndex) return AccessStep(StepView::Index(index), missing);
  std::optional<AccessStep> step = StepForKey(key.get());
  if (!step)
    step.emplace(StepView{StepForm::kOpaqueKey, index, cpython::ShortName(Py_TYPE(key.get()))});
  if (step->form == StepForm::kStringKey) step->form = form;
  step->missing = missing;
  return std::move(*step);
}

bool PlainlyEqual(PyObject* a, PyObject* b) {
  if (a == b) return true;
  const PyTypeObject* type = Py_TYPE(a);
  if (type != Py_TYPE(b)) return false;
  if (type == &PyUnicode_Type) return PyUnicode_Compare(a, b) == 0;
  if (type == &PyFloat_Type) return PyFloat_AS_DOUBLE(a) == PyFloat_AS_DOUBLE(b);
  if (type != &PyLong_Type) return false;
  const std::optional<int64_t> number = cpython::SmallInt(a);
  return number && number == cpython::SmallInt(b);
}

bool PairChildren(PyObject* a, PyObject* b, Shape shape, std::vector<ChildPair>& pairs) {
  if (!HasFields(shape)) {
    const StepForm form = shape == Shape::kDict ? StepForm::kStringKey : StepForm::kIndex;
    if (!PairForm(a, b, shape, form, pairs)) return false;
    if (cpython::IsNative(Py_TYPE(a))) return true;
  }
  return PairForm(a, b, shape, StepForm::kAttr, pairs);
}

}  // namespace frametap::python
