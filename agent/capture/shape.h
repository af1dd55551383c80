// What kind of object a type's instances are, as far as reading them goes. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

#include <cstdint>

namespace frametap::capture {

enum class Shape : uint8_t {
  kNone,
  kBool,
  kInt,
  kFloat,
  kNumpyScalar,
  kStr,
  // Bytes.
  kBytes,
  kByteArray,
  kMemoryView,
  kBytesIo,
  // Shown by their usual text.
  kComplex,
  kDecimal,
  kDateTime,
  kDate,
  kTime,
  kTimeDelta,
  kUuid,
  kPath,
  // Shown by name.
  kEnum,
  kClass,
  kFunction,
  kMethod,
  kModule,
  // Shown by shape and dtype.
  kNumpyArray,
  kArray,
  // With items.
  kList,
  kTuple,
  kDeque,
  kSet,
  kDict,
  kMappingProxy,
  // With fields.
  kNamedTuple,
  kException,
  kPydanticModel,
  kDjangoModel,
  kSqlAlchemyModel,
  kObject = 0x7F,  // All bits set, as in a verdict that is unsure.
};

constexpr bool IsBytes(Shape shape) { return shape >= Shape::kBytes && shape <= Shape::kBytesIo; }
constexpr bool IsText(Shape shape) { return shape == Shape::kStr || IsBytes(shape); }
constexpr bool HasForm(Shape shape) { return shape >= Shape::kComplex && shape <= Shape::kPath; }
constexpr bool IsSymbol(Shape shape) { return shape >= Shape::kEnum && shape <= Shape::kModule; }
constexpr bool HasChildren(Shape shape) { return shape >= Shape::kList; }
constexpr bool HasFields(Shape shape) { return shape >= Shape::kNamedTuple; }

// Goes by the type's real bases and their names, so it imports nothing and `__class__` cannot lie.
Shape ShapeOf(PyTypeObject* type);

}  // namespace frametap::capture
