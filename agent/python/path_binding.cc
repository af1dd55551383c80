#include "agent/python/path_binding.h"

#include <array>
#include <memory>
#include <string>
#include <utility>

#include "agent/capture/forms.h"
#include "agent/cpython/objects.h"
#include "agent/python/option_values.h"

namespace frametap::python {
namespace {

using cpython::NewRef;
using cpython::Ref;

struct PathObject {
  PyObject base;
  AccessPath path;
};

PyTypeObject* path_type = nullptr;
PyObject* make_step = nullptr;        // (kind, key)
PyObject* opaque_key_type = nullptr;  // (type_name, position)

AccessPath& PathOf(PyObject* self) { return reinterpret_cast<PathObject*>(self)->path; }

std::nullptr_t RaiseType(const char* expected, PyObject* given) {
  PyErr_Format(PyExc_TypeError, "expected %s, not %.100s", expected, Py_TYPE(given)->tp_name);
  return nullptr;
}

std::string EncodeText(PyObject* string) {
  if (const auto ascii = cpython::AsciiText(string)) return std::string(*ascii);
  std::string text(4 * cpython::StringLength(string), '\0');
  text.resize(cpython::StringText(string, text).text.size());
  return text;
}

Ref LiteralObject(const Literal& literal) {
  using enum Literal::Kind;
  const std::string& text = literal.text;
  if (literal.kind == kNone) return Ref(NewRef(Py_None));
  if (literal.kind == kInt) return Ref(PyLong_FromString(text.c_str(), nullptr, 10));
  if (literal.kind == kStr) return DecodeText(text);
  if (literal.kind == kBytes) return Ref(PyBytes_FromStringAndSize(text.data(), std::ssize(text)));
  if (literal.kind == kFloat) {
    return Ref(PyFloat_FromDouble(PyOS_string_to_double(text.c_str(), nullptr, nullptr)));
  }
  if (literal.kind != kTuple) return Ref(NewRef(literal.kind == kTrue ? Py_True : Py_False));
  Ref tuple(PyTuple_New(std::ssize(literal.items)));
  for (Py_ssize_t i = 0; tuple && i < std::ssize(literal.items); ++i) {
    Ref item = LiteralObject(literal.items[i]);
    if (!item) return nullptr;
    PyTuple_SET_ITEM(tuple.get(), i, item.release());
  }
  return tuple;
}

Ref KeyObject(const AccessStep& step) {
  if (step.form == StepForm::kIndex) return Ref(PyLong_FromLongLong(step.index));
  if (step.form == StepForm::kLiteralKey) {
    TextCursor cursor{step.text};
    return LiteralObject(ParseLiteral(cursor).value_or(Literal()));
  }
  Ref text = DecodeText(step.text);
  if (!text || step.form != StepForm::kOpaqueKey) return text;
  return Ref(
      PyObject_CallFunction(opaque_key_type, "OL", text.get(), static_cast<long long>(step.index)));
}

Ref StepObject(const AccessStep& step) {
  const Ref key = KeyObject(step);
  return Ref(key ? PyObject_CallFunction(make_step, "iO", static_cast<int>(step.kind()), key.get())
                 : nullptr);
}

std::optional<AccessStep> AttrStep(PyObject* name) {
  if (PyUnicode_Check(name)) return AccessStep(StepView::Attr(EncodeText(name)));
  RaiseType("a str", name);
  return std::nullopt;
}

std::optional<AccessStep> ItemStep(PyObject* index) {
  const int64_t number = PyNumber_AsSsize_t(index, PyExc_OverflowError);
  if (number == -1 && PyErr_Occurred() != nullptr) return std::nullopt;
  return AccessStep(StepView::Index(number));
}

std::optional<AccessStep> KeyStep(PyObject* key) {
  if (Py_TYPE(key) == reinterpret_cast<PyTypeObject*>(opaque_key_type)) {
    const char* type = nullptr;
    long long position = 0;
    if (PyArg_ParseTuple(key, "sL", &type, &position) == 0) return std::nullopt;
    return AccessStep({StepForm::kOpaqueKey, position, type});
  }
  std::optional<AccessStep> step = StepForKey(key);
  if (!step) RaiseType("a str, bytes, number, None, OpaqueKey or tuple of literals", key);
  return step;
}

template <std::optional<AccessStep> (*kMakeStep)(PyObject*), bool kMissing>
PyObject* Extend(PyObject* self, PyObject* key) {
  std::optional<AccessStep> step = kMakeStep(key);
  if (!step) return nullptr;
  step->missing = kMissing;
  return WrapPath(PathOf(self).Then(std::move(*step))).release();
}

PyObject* Root(PyObject* /*type*/, PyObject* /*unused*/) { return WrapPath({}).release(); }

PyObject* Parse(PyObject* /*type*/, PyObject* text) {
  if (!PyUnicode_Check(text)) return RaiseType("a str", text);
  std::string error;
  std::optional<AccessPath> path = AccessPath::Parse(EncodeText(text), &error);
  return path ? WrapPath(std::move(*path)).release() : RaiseProblem(error);
}

PyObject* ToSteps(PyObject* self, PyObject* /*unused*/) {
  Ref steps(PyList_New(0));
  if (!steps) return nullptr;
  for (const AccessStep* step : PathOf(self).Steps()) {
    const Ref object = StepObject(*step);
    if (!object || PyList_Append(steps.get(), object.get()) < 0) return nullptr;
  }
  return steps.release();
}

PyObject* IsPrefixOf(PyObject* self, PyObject* other) {
  if (Py_TYPE(other) != path_type) return RaiseType("an AccessPath", other);
  return PyBool_FromLong(PathOf(self).IsPrefixOf(PathOf(other)) ? 1 : 0);
}

PyObject* Text(PyObject* self) { return DecodeText(PathOf(self).ToString()).release(); }

PyObject* PathRepr(PyObject* self) {
  const Ref text(Text(self));
  return text ? PyUnicode_FromFormat("AccessPath.parse(%R)", text.get()) : nullptr;
}

PyObject* Reduce(PyObject* self, PyObject* /*unused*/) {
  PyObject* parse = PyObject_GetAttrString(reinterpret_cast<PyObject*>(path_type), "parse");
  return parse != nullptr ? Py_BuildValue("N(N)", parse, Text(self)) : nullptr;
}

PyObject* Parent(PyObject* self, void* /*closure*/) {
  return PathOf(self).depth() == 0 ? NewRef(Py_None) : WrapPath(PathOf(self).parent()).release();
}

PyObject* Step(PyObject* self, void* /*closure*/) {
  return PathOf(self).depth() == 0 ? NewRef(Py_None) : StepObject(PathOf(self).step()).release();
}

PyObject* Depth(PyObject* self, void* /*closure*/) {
  return PyLong_FromSize_t(PathOf(self).depth());
}

PyObject* ComparePaths(PyObject* self, PyObject* other, int operation) {
  if (Py_TYPE(other) != path_type || (operation != Py_EQ && operation != Py_NE)) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  return PyBool_FromLong((PathOf(self) == PathOf(other)) == (operation == Py_EQ) ? 1 : 0);
}

Py_hash_t Hash(PyObject* self) { return static_cast<Py_hash_t>(PathOf(self).Hash() & INT64_MAX); }

PyObject* RefusePath(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  return RaiseProblem("an AccessPath starts from AccessPath.root() or AccessPath.parse(text)");
}

void DeallocatePath(PyObject* self) {
  const Ref type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
  std::destroy_at(&PathOf(self));
  PyObject_Free(self);
}

PyObject* LoadPaths(PyObject* /*module*/, PyObject* arguments) {
  static std::array<PyMethodDef, 12> methods = {{
      {"root", Root, METH_NOARGS | METH_CLASS, "The path with no steps."},
      {"parse", Parse, METH_O | METH_CLASS, "The path that `str` would print as this text."},
      {"attr", Extend<AttrStep, false>, METH_O, "This path, then an attribute."},
      {"array_item", Extend<ItemStep, false>, METH_O, "This path, then an index."},
      {"map_item", Extend<KeyStep, false>, METH_O, "This path, then a key."},
      {"attr_missing", Extend<AttrStep, true>, METH_O, "This path, then an absent attribute."},
      {"array_item_missing", Extend<ItemStep, true>, METH_O, "This path, then an absent index."},
      {"map_item_missing", Extend<KeyStep, true>, METH_O, "This path, then an absent key."},
      {"to_steps", ToSteps, METH_NOARGS, "The steps, from the root down."},
      {"is_prefix_of", IsPrefixOf, METH_O, "Whether the other path is this one, or below it."},
      {"__reduce__", Reduce, METH_NOARGS, nullptr},
      {},
  }};
  static std::array<PyGetSetDef, 4> properties = {{
      {"parent", Parent, nullptr, "The path without its last step; None for the root."},
      {"step", Step, nullptr, "The last step; None for the root."},
      {"depth", Depth, nullptr, "The number of steps."},
      {},
  }};
  static std::array<PyType_Slot, 10> slots = {{
      {Py_tp_doc, const_cast<char*>("The immutable steps from a root to one value inside it.")},
      {Py_tp_new, reinterpret_cast<void*>(RefusePath)},
      {Py_tp_dealloc, reinterpret_cast<void*>(DeallocatePath)},
      {Py_tp_str, reinterpret_cast<void*>(Text)},
      {Py_tp_repr, reinterpret_cast<void*>(PathRepr)},
      {Py_tp_hash, reinterpret_cast<void*>(Hash)},
      {Py_tp_richcompare, reinterpret_cast<void*>(ComparePaths)},
      {Py_tp_methods, methods.data()},
      {Py_tp_getset, properties.data()},
      {},
  }};
  static PyType_Spec spec = {"frametap.AccessPath", sizeof(PathObject), 0, Py_TPFLAGS_DEFAULT,
                             slots.data()};
  if (PyArg_ParseTuple(arguments, "OO", &make_step, &opaque_key_type) == 0) return nullptr;
  Py_INCREF(make_step);
  Py_INCREF(opaque_key_type);
  if (path_type == nullptr) path_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return path_type != nullptr ? NewRef(reinterpret_cast<PyObject*>(path_type)) : nullptr;
}

}  // namespace

Ref WrapPath(AccessPath path) {
  auto* object = PyObject_New(PathObject, path_type);
  if (object != nullptr) std::construct_at(&object->path, std::move(path));
  return Ref(reinterpret_cast<PyObject*>(object));
}

std::optional<AccessStep> StepForKey(PyObject* key) {
  if (PyUnicode_Check(key)) return AccessStep(StepView::Key(EncodeText(key)));
  constexpr size_t kMaxLiteralBytes = size_t{16} << 20;
  for (size_t size = 64; size <= kMaxLiteralBytes; size *= 8) {
    std::string buffer(size, '\0');
    capture::TextBuffer text(buffer);
    if (capture::FormatLiteral(key, text)) {
      return AccessStep({StepForm::kLiteralKey, 0, text.text()});
    }
    if (!text.overflowed()) break;
  }
  return std::nullopt;
}

Ref DecodeText(std::string_view text) {
  return Ref(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogatepass"));
}

bool AddPaths(PyObject* module) {
  static std::array<PyMethodDef, 2> functions = {{{"load_paths", LoadPaths, METH_VARARGS}, {}}};
  return PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
