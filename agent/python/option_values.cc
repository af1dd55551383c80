#include "agent/python/option_values.h"

#include <string>
#include <variant>

#include "proto/model/units.h"

namespace frametap::python {
namespace {

using cpython::Ref;

std::optional<std::string> ScalarText(const OptionSpec& spec, PyObject* value) {
  if (PyBool_Check(value)) return value == Py_True ? "true" : "false";
  // A float is never a name: 1.10 would turn into 1.1.
  if (PyFloat_Check(value) && spec.TakesNumber()) {
    const double number = PyFloat_AS_DOUBLE(value);
    return number == 1 && spec.rule.kind == OptionKind::kShare ? "100%" : FormatDecimal(number);
  }
  if (!PyUnicode_Check(value) && PyIndex_Check(value) == 0) {
    RaiseProblem(std::string(spec.name) + " cannot take a value of type " +
                 Py_TYPE(value)->tp_name + ": use " + spec.Expected());
    return std::nullopt;
  }
  const Ref text(PyUnicode_Check(value) ? cpython::NewRef(value) : PyNumber_ToBase(value, 10));
  Py_ssize_t size = 0;
  const char* bytes = text ? PyUnicode_AsUTF8AndSize(text.get(), &size) : nullptr;
  if (bytes == nullptr) return std::nullopt;
  return std::string(bytes, size);
}

std::optional<std::string> PairText(const OptionSpec& spec, PyObject* pair) {
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  if (PyArg_ParseTuple(pair, "OO", &key, &value) == 0) return std::nullopt;
  const std::optional<std::string> left = ScalarText(spec, key);
  const std::optional<std::string> right = left ? ScalarText(spec, value) : std::nullopt;
  if (!left || !right) return std::nullopt;
  return *left + "=" + *right;
}

Ref ToPython(const std::string& text) {
  return Ref(PyUnicode_FromStringAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
}
Ref ToPython(CallMode mode) { return HostText(ModeName(mode)); }
Ref ToPython(bool on) { return Ref(PyBool_FromLong(on ? 1 : 0)); }
Ref ToPython(double share) { return Ref(PyFloat_FromDouble(share)); }
Ref ToPython(std::unsigned_integral auto number) {
  return Ref(PyLong_FromUnsignedLongLong(number));
}

Ref ToPython(const Strings& items) {
  const Ref list(PyList_New(0));
  if (!list) return nullptr;
  for (const std::string& item : items) {
    const Ref text = ToPython(item);
    if (!text || PyList_Append(list.get(), text.get()) < 0) return nullptr;
  }
  return Ref(PyList_AsTuple(list.get()));
}

Ref ToPython(const Labels& labels) {
  const Ref dict(PyDict_New());
  if (!dict) return nullptr;
  for (const auto& [key, value] : labels) {
    const Ref text = ToPython(value);
    if (!text || PyDict_SetItemString(dict.get(), key.c_str(), text.get()) < 0) return nullptr;
  }
  return Ref(PyDictProxy_New(dict.get()));
}

}  // namespace

std::optional<Strings> OptionItems(const OptionSpec& spec, PyObject* value) {
  const bool is_mapping =
      spec.rule.kind == OptionKind::kPairs && PyObject_HasAttrString(value, "items") != 0;
  if (!is_mapping && !PyList_Check(value) && !PyTuple_Check(value) && !PyAnySet_Check(value)) {
    const std::optional<std::string> text = ScalarText(spec, value);
    return text ? std::optional(spec.Split(*text)) : std::nullopt;
  }
  const Ref list(is_mapping ? PyMapping_Items(value) : PySequence_List(value));
  if (!list) return std::nullopt;
  Strings items;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list.get()); ++i) {
    PyObject* item = PyList_GET_ITEM(list.get(), i);
    std::optional<std::string> text = is_mapping ? PairText(spec, item) : ScalarText(spec, item);
    if (!text) return std::nullopt;
    items.push_back(std::move(*text));
  }
  return items;
}

Ref OptionValue(const OptionSpec& spec, const Options& options) {
  return std::visit([&](auto field) { return ToPython(options.*field); }, spec.field);
}

Ref HostText(std::string_view text) {
  return Ref(PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size())));
}

std::nullptr_t RaiseProblem(std::string_view problem) {
  if (const Ref text = HostText(problem)) PyErr_SetObject(PyExc_ValueError, text.get());
  return nullptr;
}

}  // namespace frametap::python
