// Builtin objects, read in place. Nothing here runs application code, allocates, touches the
// pending exception or changes an object. All of it needs the GIL, and an ObjectLock on any mutable
// object that it is given. Results are borrowed for as long as that lock is held.
//
// The ForEach functions stop when `visit` returns false, and then return false.
#pragma once

#include "agent/cpython/python.h"

#include <structmember.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace frametap::cpython {

// Keeps other threads from changing an object, and so from freeing what it holds. With a GIL there
// is nothing to do. Without one, a critical section would not serve: it lets go of the outer object
// while it waits for an inner one. This gives up after a short wait instead, so it cannot deadlock.
class ObjectLock {
 public:
  ObjectLock(const ObjectLock&) = delete;
  ObjectLock& operator=(const ObjectLock&) = delete;

#ifdef Py_GIL_DISABLED
  explicit ObjectLock(PyObject* object);
  ~ObjectLock();
  explicit operator bool() const { return mutex_ != nullptr; }
  // How often this thread has given up.
  static uint64_t Failures();
  // For a copy of the process with one thread. From now on nothing is locked or waited for, and an
  // object that was locked at the copy, and so may be half changed, is never had.
  static void AssumeOneThread();

 private:
  PyMutex* mutex_ = nullptr;
#else
  explicit ObjectLock(PyObject* /*object*/) {}
  explicit operator bool() const { return true; }
  static uint64_t Failures() { return 0; }
  static void AssumeOneThread() {}
#endif
};

// --- Types

// The type's name without its module.
std::string_view ShortName(const PyTypeObject* type);
// Empty if it is not known.
std::string_view ModuleName(const PyTypeObject* type);
// Whether it was written in C, so that its name vouches for its layout.
bool IsNative(const PyTypeObject* type);
// Changes whenever the type does. Zero if the type has none.
inline uint32_t TypeVersion(const PyTypeObject* type) {
#if PY_VERSION_HEX < 0x030D0000
  if ((type->tp_flags & Py_TPFLAGS_VALID_VERSION_TAG) == 0) return 0;
#endif
  return type->tp_version_tag;
}
// An attribute that a class written in Python, or one of its bases, defines; or null.
PyObject* FindInClass(const PyTypeObject* type, std::string_view name);

// --- Strings and numbers

// The text of a string that is all ASCII, which needs no encoding.
inline std::optional<std::string_view> AsciiText(PyObject* string) {
  const auto* header = reinterpret_cast<const PyASCIIObject*>(string);
  if (!header->state.ascii) return std::nullopt;
  const void* data = header->state.compact ? header + 1 : PyUnicode_DATA(string);
  return std::string_view(static_cast<const char*>(data), header->length);
}

// Whether `object` is a string equal to `ascii`.
inline bool IsString(PyObject* object, std::string_view ascii) {
  return PyUnicode_Check(object) && AsciiText(object) == ascii;
}

inline size_t StringLength(PyObject* string) {
  return reinterpret_cast<const PyASCIIObject*>(string)->length;
}

// The hash that the string has cached, or -1.
inline Py_hash_t CachedHash(PyObject* string) {
  return reinterpret_cast<const PyASCIIObject*>(string)->hash;
}

// The start of a text, and whether that is all of it.
struct Prefix {
  std::string_view text;
  bool whole = true;
};

// As UTF-8, with lone surrogates passed through: in place if it is ASCII, else as much as fits.
Prefix StringText(PyObject* string, std::span<char> buffer);

inline std::string_view BytesText(PyObject* bytes) {
  return {PyBytes_AS_STRING(bytes), static_cast<size_t>(PyBytes_GET_SIZE(bytes))};
}

struct IntDigits {
  bool negative;
  std::span<const digit> digits;  // Of PyLong_SHIFT bits each, the least significant first.
};

inline IntDigits DigitsOf(PyObject* integer) {
  const auto* number = reinterpret_cast<const PyLongObject*>(integer);
#if PY_VERSION_HEX >= 0x030C0000
  const uintptr_t tag = number->long_value.lv_tag;
  return {(tag & _PyLong_SIGN_MASK) == 2,
          {number->long_value.ob_digit, tag >> _PyLong_NON_SIZE_BITS}};
#else
  const Py_ssize_t size = Py_SIZE(integer);
  return {size < 0, {number->ob_digit, static_cast<size_t>(size < 0 ? -size : size)}};
#endif
}

inline std::optional<int64_t> SmallInt(PyObject* integer) {
  const auto [negative, digits] = DigitsOf(integer);
  if (digits.empty()) return 0;
  if (digits.size() == 1) return negative ? -int64_t{digits[0]} : int64_t{digits[0]};
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(integer, &overflow);
  return overflow == 0 ? std::optional(number) : std::nullopt;
}

// --- Containers

// A dict, or from 3.15 a frozendict.
inline bool IsAnyDict(PyTypeObject* type) {
#if PY_VERSION_HEX >= 0x030F0000
  if (PyType_IsSubtype(type, &PyFrozenDict_Type) != 0) return true;
#endif
  return PyType_FastSubclass(type, Py_TPFLAGS_DICT_SUBCLASS) != 0;
}

inline size_t DictSize(PyObject* dict) { return reinterpret_cast<PyDictObject*>(dict)->ma_used; }

// Keys and values that lie at regular distances in memory. A null value marks a gap.
struct EntryTable {
  PyObject* const* keys = nullptr;
  PyObject* const* values = nullptr;
  size_t count = 0;
  uint8_t key_stride = 0;
  uint8_t value_stride = 0;
};

// In the order of insertion, but for a dict that shares its keys with a class.
EntryTable DictEntries(PyObject* dict);

template <typename Visit>
bool ForEachEntry(const EntryTable& table, Visit visit) {
  for (size_t i = 0; i < table.count; ++i) {
    PyObject* value = table.values[i * table.value_stride];
    if (value != nullptr && !visit(table.keys[i * table.key_stride], value)) return false;
  }
  return true;
}

// By a linear search; null if there is none.
PyObject* FindEntry(const EntryTable& table, std::string_view ascii_key);

// The hash of the string with this text. Needs no GIL.
Py_hash_t HashOfAscii(std::string_view text);

inline bool IsString(PyObject* object, std::string_view ascii, Py_hash_t hash) {
  if (!PyUnicode_Check(object) || CachedHash(object) != hash) return false;
  // Names are short, and a call to memcmp() would cost more than this loop.
  const std::optional<std::string_view> text = AsciiText(object);
  return text && std::ranges::equal(*text, ascii, [](char a, char b) { return a == b; });
}

struct Entry {
  PyObject* key = nullptr;
  PyObject* value = nullptr;  // Null if there is none.
};

// For a small table.
inline Entry FindKey(const EntryTable& table, std::string_view ascii_key, Py_hash_t hash) {
  for (size_t i = 0; i < table.count; ++i) {
    PyObject* key = table.keys[i * table.key_stride];
    if (key != nullptr && IsString(key, ascii_key, hash)) {
      return {key, table.values[i * table.value_stride]};
    }
  }
  return {};
}

// In constant time, and without calling the `__eq__` of a colliding key.
Entry FindKey(PyObject* dict, std::string_view ascii_key, Py_hash_t hash);

// Whether the class or any of its bases defines the name, or can't be read just now.
bool InAnyBase(const PyTypeObject* type, std::string_view ascii_name, Py_hash_t hash);

// The value for an interned string, or null. Unlike PyDict_GetItem, this never calls the `__eq__`
// of a colliding key. It takes the dict's lock itself, and the result is a strong reference, since
// without a GIL another thread may rebind the name at once.
Ref DictLookup(PyObject* dict, PyObject* interned_key);

// Of a list or a tuple.
inline std::span<PyObject* const> SequenceItems(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(Py_SIZE(sequence))};
}

template <typename Visit>
bool ForEachInSet(PyObject* object, Visit visit) {
  const auto* set = reinterpret_cast<const PySetObject*>(object);
  for (const setentry& entry : std::span(set->table, set->mask + 1)) {
    // A removed entry keeps a dummy key, under a hash that no real key has.
    if (entry.key != nullptr && entry.hash != -1 && !visit(entry.key)) return false;
  }
  return true;
}

// --- Instances

// Where an object keeps its attributes: in a dict, which needs its own lock, or inline.
struct Attributes {
  PyObject* dict = nullptr;
  EntryTable inline_entries;
};

// Unlike `__dict__`, this does not turn inline attributes into a dict.
Attributes AttributesOf(PyObject* object);

// Visits (const char* name, value) for `__slots__`, and for C members that hold an object.
template <typename Visit>
bool ForEachSlot(PyObject* object, Visit visit) {
  for (const PyTypeObject* type = Py_TYPE(object); type != nullptr; type = type->tp_base) {
    for (const PyMemberDef* slot = type->tp_members; slot != nullptr && slot->name != nullptr;
         ++slot) {
      if (slot->type != T_OBJECT_EX && slot->type != T_OBJECT) continue;
      PyObject* value =
          *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + slot->offset);
      if (value != nullptr && !visit(slot->name, value)) return false;
    }
  }
  return true;
}

}  // namespace frametap::cpython
