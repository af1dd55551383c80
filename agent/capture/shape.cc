#include "agent/capture/shape.h"

#include <optional>
#include <string_view>

#include "agent/cpython/objects.h"

namespace frametap::capture {
namespace {

struct KnownType {
  std::string_view package;
  std::string_view name;
  Shape shape;
};

constexpr KnownType kNativeTypes[] = {
    {"builtins", "NoneType", Shape::kNone},
    {"builtins", "bool", Shape::kBool},
    {"builtins", "int", Shape::kInt},
    {"builtins", "complex", Shape::kComplex},
    {"builtins", "bytearray", Shape::kByteArray},
    {"builtins", "memoryview", Shape::kMemoryView},
    {"builtins", "list", Shape::kList},
    {"builtins", "set", Shape::kSet},
    {"builtins", "frozenset", Shape::kSet},
    {"builtins", "mappingproxy", Shape::kMappingProxy},
    {"builtins", "BaseException", Shape::kException},
    {"builtins", "type", Shape::kClass},
    {"builtins", "function", Shape::kFunction},
    {"builtins", "builtin_function_or_method", Shape::kFunction},
    {"builtins", "method", Shape::kMethod},
    {"builtins", "module", Shape::kModule},
    {"_io", "BytesIO", Shape::kBytesIo},
    {"array", "array", Shape::kArray},
    {"collections", "deque", Shape::kDeque},
    {"datetime", "date", Shape::kDate},
    {"datetime", "datetime", Shape::kDateTime},
    {"datetime", "time", Shape::kTime},
    {"datetime", "timedelta", Shape::kTimeDelta},
    {"decimal", "Decimal", Shape::kDecimal},
    {"numpy", "ndarray", Shape::kNumpyArray},
    {"numpy", "bool", Shape::kNumpyScalar},
    {"numpy", "bool_", Shape::kNumpyScalar},
    {"numpy", "float32", Shape::kNumpyScalar},
    {"numpy", "int32", Shape::kNumpyScalar},
    {"numpy", "int64", Shape::kNumpyScalar},
};

constexpr KnownType kPythonTypes[] = {
    {"enum", "Enum", Shape::kEnum},
    {"uuid", "UUID", Shape::kUuid},
    {"pathlib", "PurePosixPath", Shape::kPath},
    {"pydantic", "BaseModel", Shape::kPydanticModel},
    {"django", "Model", Shape::kDjangoModel},
};

std::optional<Shape> Find(std::span<const KnownType> known_types, const PyTypeObject* type) {
  const std::string_view name = cpython::ShortName(type);
  for (const KnownType& known : known_types) {
    if (known.name != name) continue;
    const std::string_view module = cpython::ModuleName(type);
    if (module.substr(0, module.find('.')) == known.package) return known.shape;
  }
  return std::nullopt;
}

Shape TupleShape(PyTypeObject* type) {
  PyObject* fields = cpython::FindInClass(type, "_fields");
  if (fields != nullptr && PyTuple_Check(fields)) return Shape::kNamedTuple;
  // A struct sequence, such as `os.stat_result`, has a member for each item.
  const bool has_members = type->tp_members != nullptr && type->tp_members->name != nullptr;
  return has_members ? Shape::kObject : Shape::kTuple;
}

Shape NativeShape(PyTypeObject* type) {
  if (PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS)) return TupleShape(type);
  if (cpython::IsAnyDict(type)) return Shape::kDict;
  // NumPy's scalars have these as a second base.
  if (PyType_FastSubclass(type, Py_TPFLAGS_UNICODE_SUBCLASS)) return Shape::kStr;
  if (PyType_FastSubclass(type, Py_TPFLAGS_BYTES_SUBCLASS)) return Shape::kBytes;
  if (PyType_IsSubtype(type, &PyFloat_Type) != 0) return Shape::kFloat;
  for (const PyTypeObject* base = type; base != nullptr; base = base->tp_base) {
    if (!cpython::IsNative(base)) continue;
    if (const std::optional<Shape> shape = Find(kNativeTypes, base)) return *shape;
  }
  return Shape::kObject;
}

}  // namespace

Shape ShapeOf(PyTypeObject* type) {
  const Shape native = NativeShape(type);
  if (cpython::IsNative(type) || type->tp_mro == nullptr) return native;
  for (PyObject* base : cpython::SequenceItems(type->tp_mro)) {
    const std::optional<Shape> shape = Find(kPythonTypes, reinterpret_cast<PyTypeObject*>(base));
    if (shape && (native == Shape::kObject || shape == Shape::kEnum)) return *shape;
  }
  const bool mapped =
      native == Shape::kObject && cpython::FindInClass(type, "_sa_class_manager") != nullptr;
  return mapped ? Shape::kSqlAlchemyModel : native;
}

}  // namespace frametap::capture
