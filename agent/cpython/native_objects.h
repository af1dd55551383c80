// The layouts of C types that no header declares. They are the same on every supported CPython, and
// the tests read each of them on each one. The rules of objects.h apply.
#pragma once

#include "agent/cpython/python.h"

#include <datetime.h>

#include <cstddef>
#include <cstdint>

namespace frametap::cpython {

template <typename Layout>
const Layout& As(PyObject* object) {
  return *reinterpret_cast<const Layout*>(object);
}

struct Deque {
  static constexpr Py_ssize_t kBlockItems = 64;
  struct Block {
    Block* previous;
    PyObject* items[kBlockItems];
    Block* next;
  };

  PyVarObject head;
  Block* first_block;
  Block* last_block;
  Py_ssize_t first_index;
};

template <typename Visit>
bool ForEachInDeque(PyObject* object, Visit visit) {
  const auto& deque = As<Deque>(object);
  const Deque::Block* block = deque.first_block;
  for (Py_ssize_t left = Py_SIZE(object), i = deque.first_index; left > 0; --left, ++i) {
    if (i == Deque::kBlockItems) {
      block = block->next;
      i = 0;
    }
    if (!visit(block->items[i])) return false;
  }
  return true;
}

// `mappingproxy` holds its mapping here, `datetime.timezone` its offset, and `ZoneInfo` its key.
struct Holder {
  PyObject head;
  PyObject* held;
};

struct BytesIo {
  PyObject head;
  PyObject* buffer;  // Null once closed.
  Py_ssize_t position;
  Py_ssize_t size;
};

struct Decimal {
  static constexpr uint8_t kNegative = 1;
  static constexpr uint8_t kInfinite = 2;
  static constexpr uint8_t kNan = 4;
  static constexpr uint8_t kSignalingNan = 8;
  static constexpr int kWordDigits = 19;

  PyObject head;
  Py_hash_t hash;
  uint8_t flags;
  int64_t exponent;
  int64_t digits;
  int64_t word_count;
  int64_t capacity;
  const uint64_t* words;  // The least significant first.
};

// Part of NumPy's stable ABI, in versions 1 and 2.
struct NumpyArray {
  struct Dtype {
    PyObject head;
    PyTypeObject* scalar_type;
  };

  PyObject head;
  char* data;
  int dimension_count;
  const Py_ssize_t* dimensions;
  const Py_ssize_t* strides;
  PyObject* base;
  const Dtype* dtype;
};

template <typename Number>
struct NumpyScalar {
  PyObject head;
  Number value;
};

}  // namespace frametap::cpython
