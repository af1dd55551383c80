#include "agent/python/capture_binding.h"

#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "agent/capture/capture.h"
#include "agent/python/config_binding.h"
#include "agent/python/option_values.h"
#include "agent/python/path_binding.h"
#include "proto/model/value_display.h"

namespace frametap::python {
namespace {

using cpython::NewRef;
using cpython::Ref;

// The encoded values follow the header.
struct CaptureObject {
  PyVarObject base;
};

PyTypeObject* capture_type = nullptr;
PyObject* make_entry = nullptr;

char* BytesOf(PyObject* self) { return reinterpret_cast<char*>(self) + sizeof(CaptureObject); }
Value ValuesOf(PyObject* self) {
  return ReadValues({BytesOf(self), static_cast<size_t>(Py_SIZE(self))});
}

// What a thread needs for a capture, kept until its options change.
struct Workspace {
  std::shared_ptr<const Options> options;
  std::unique_ptr<const capture::Policy> policy;
  std::vector<capture::NamedValue> roots;
  std::vector<std::byte> buffer;
};

Workspace* CurrentWorkspace() {
  thread_local Workspace workspace;
  std::shared_ptr<const Options> options = EffectiveOptions();
  if (!options) return nullptr;
  if (options != workspace.options) {
    std::string error;
    auto policy = capture::Policy::Compile(*options, &error);
    if (!policy) return RaiseProblem(error);
    workspace.buffer.resize(policy->max_size());
    workspace.policy = std::move(policy);
    workspace.options = std::move(options);
  }
  return &workspace;
}

PyObject* CopyOut(const Workspace& workspace, size_t size) {
  auto* result = reinterpret_cast<PyObject*>(PyObject_NewVar(CaptureObject, capture_type, size));
  if (result != nullptr) std::memcpy(BytesOf(result), workspace.buffer.data(), size);
  return result;
}

PyObject* CaptureValues(PyObject* /*module*/, PyObject* const* values, Py_ssize_t positional,
                        PyObject* names) {
  if (positional != 0) {
    PyErr_SetString(PyExc_TypeError, "capture() takes values by name, as in capture(order=order)");
    return nullptr;
  }
  Workspace* workspace = CurrentWorkspace();
  if (workspace == nullptr) return nullptr;
  workspace->roots.clear();
  for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
    Py_ssize_t size = 0;
    const char* name = PyUnicode_AsUTF8AndSize(PyTuple_GET_ITEM(names, i), &size);
    if (name == nullptr) return nullptr;
    workspace->roots.push_back({std::string_view(name, size), values[i]});
  }
  return CopyOut(*workspace,
                 capture::Capture(*workspace->policy, workspace->roots, workspace->buffer));
}

// A builtin scalar that was captured whole comes back as itself; anything else as text.
Ref PlainObject(const Value& value) {
  using enum ValueKind;
  if (value.kind == kNone) return Ref(NewRef(Py_None));
  if (value.kind == kBool) return Ref(NewRef(value.integer != 0 ? Py_True : Py_False));
  if (value.kind == kInt) return Ref(PyLong_FromLongLong(value.integer));
  if (value.kind == kFloat) return Ref(PyFloat_FromDouble(value.real));
  if (value.omission == Omission::kNone) {
    if (value.kind == kStr) return DecodeText(value.text);
    if (value.kind == kBytes) {
      return Ref(PyBytes_FromStringAndSize(value.text.data(), value.text.size()));
    }
    if (value.kind == kNumber && value.type.empty() && value.IsWhole()) {
      return Ref(PyLong_FromString(std::string(value.text).c_str(), nullptr, 0));
    }
  }
  return DecodeText(PlainText(value));
}

Ref EntryObject(const Value& value) {
  const auto reason = [](std::string_view name) { return name.empty() ? nullptr : name.data(); };
  const bool sized = value.kind == ValueKind::kStr || value.kind == ValueKind::kBytes ||
                     (value.IsContainer() && value.omission != Omission::kCycle);
  const std::string_view type = TypeName(value);
  return Ref(PyObject_CallFunction(
      make_entry, "NNNNzz", HostText(type).release(), PlainObject(value).release(),
      DecodeText(DisplayText(value)).release(),
      sized ? PyLong_FromSize_t(value.length) : NewRef(Py_None), reason(ReasonName(value.omission)),
      reason(ReasonName(value.redaction))));
}

// From path text to `convert(value)`. The list itself appears, as "", only if it was cut.
PyObject* Listing(PyObject* self, bool everything, Ref (*convert)(const Value&)) {
  Ref listing(PyDict_New());
  const auto add = [&](std::span<const StepView> path, const Value& value) {
    if (!listing || !(everything || IsListed(value))) return listing != nullptr;
    const Ref key = DecodeText(PathText(path));
    const Ref item = key ? convert(value) : nullptr;
    if (!item || PyDict_SetItem(listing.get(), key.get(), item.get()) < 0) listing.reset();
    return listing != nullptr;
  };
  const Value list = ValuesOf(self);
  if (!list.IsWhole()) add({}, list);
  Walk(list, add);
  return listing.release();
}

PyObject* Values(PyObject* self, void* /*closure*/) { return Listing(self, false, PlainObject); }
PyObject* Entries(PyObject* self, void* /*closure*/) { return Listing(self, true, EntryObject); }
PyObject* Size(PyObject* self, void* /*closure*/) { return PyLong_FromSsize_t(Py_SIZE(self)); }

PyObject* Repr(PyObject* self) {
  const Ref values(Values(self, nullptr));
  return values ? PyUnicode_FromFormat("<Capture %R>", values.get()) : nullptr;
}

PyObject* Refuse(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError, "a Capture comes from frametap.capture()");
  return nullptr;
}

PyObject* LoadCapture(PyObject* /*module*/, PyObject* entry_type) {
  static std::array<PyGetSetDef, 4> properties = {{
      {"values", Values, nullptr, "From path text to value, for leaves and for what was cut."},
      {"entries", Entries, nullptr, "From path text to CapturedValue, for containers too."},
      {"size", Size, nullptr, "The bytes that it takes, which max_size limits."},
      {},
  }};
  static std::array<PyType_Slot, 5> slots = {{
      {Py_tp_doc, const_cast<char*>("Values as the agent captures them: bounded and redacted.")},
      {Py_tp_new, reinterpret_cast<void*>(Refuse)},
      {Py_tp_repr, reinterpret_cast<void*>(Repr)},
      {Py_tp_getset, properties.data()},
      {},
  }};
  static PyType_Spec spec = {"frametap.Capture", sizeof(CaptureObject), 1, Py_TPFLAGS_DEFAULT,
                             slots.data()};
  make_entry = NewRef(entry_type);
  if (capture_type == nullptr) {
    capture_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  }
  return capture_type != nullptr ? NewRef(reinterpret_cast<PyObject*>(capture_type)) : nullptr;
}

}  // namespace

std::optional<Value> CapturedValues(PyObject* object) {
  return Py_TYPE(object) == capture_type ? std::optional(ValuesOf(object)) : std::nullopt;
}

PyObject* NewCapture(size_t (*write)(const capture::Policy& policy, std::span<std::byte> out)) {
  Workspace* workspace = CurrentWorkspace();
  if (workspace == nullptr) return nullptr;
  return CopyOut(*workspace, write(*workspace->policy, workspace->buffer));
}

std::optional<std::string_view> CapturedBytes(PyObject* object) {
  if (Py_TYPE(object) != capture_type) return std::nullopt;
  return std::string_view(BytesOf(object), Py_SIZE(object));
}

bool AddCapture(PyObject* module) {
  static std::array<PyMethodDef, 3> functions = {{
      {"capture", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(CaptureValues)),
       METH_FASTCALL | METH_KEYWORDS,
       "capture(**values)\n--\n\nCaptures the values as the agent would, under the entered "
       "Config."},
      {"load_capture", LoadCapture, METH_O},
      {},
  }};
  return PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
