#include "agent/cpython/objects.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "proto/model/value_quoting.h"

namespace frametap::cpython {
namespace {

// CPython's own definitions are not installed before 3.11, and from 3.13 do not compile as C++.
#if PY_VERSION_HEX >= 0x030B0000
struct DictKeys {
  size_t Slots() const { return size_t{1} << log2_slots; }
  size_t IndexBytes() const { return size_t{1} << log2_index_bytes; }
  bool StoresHashes() const { return kind == 0; }

  Py_ssize_t references;
  uint8_t log2_slots;
  uint8_t log2_index_bytes;
  uint8_t kind;
  uint32_t version;
  Py_ssize_t usable;
  Py_ssize_t entries;
};
#else
struct DictKeys {
  size_t Slots() const { return slots; }
  size_t IndexBytes() const {
    return slots * (slots <= 0xFF ? 1 : slots <= 0xFFFF ? 2 : slots <= 0xFFFFFFFF ? 4 : 8);
  }
  static bool StoresHashes() { return true; }

  Py_ssize_t references;
  size_t slots;
  void* lookup;
  Py_ssize_t usable;
  Py_ssize_t entries;
};
#endif

#if PY_VERSION_HEX >= 0x030D0000
struct DictValues {
  uint8_t capacity;
  uint8_t size;
  uint8_t embedded;
  uint8_t valid;
  PyObject* values[1];
};
#endif

// `shared_values` is null unless the keys belong to a class.
EntryTable Entries(const void* dict_keys, const void* shared_values) {
  const auto* keys = static_cast<const DictKeys*>(dict_keys);
  const auto* words = reinterpret_cast<PyObject* const*>(reinterpret_cast<const char*>(keys + 1) +
                                                         keys->IndexBytes());
  const uint8_t stride = keys->StoresHashes() ? 3 : 2;
  EntryTable table{words + stride - 2, words + stride - 1, static_cast<size_t>(keys->entries),
                   stride, stride};
  if (shared_values == nullptr) return table;
  table.value_stride = 1;
#if PY_VERSION_HEX >= 0x030D0000
  const auto* values = static_cast<const DictValues*>(shared_values);
  table.values = values->values;
  table.count = std::min<size_t>(table.count, values->capacity);
#else
  table.values = static_cast<PyObject* const*>(shared_values);
#endif
  return table;
}

// The number of the entry in a slot of the hash table: -1 if it is empty, -2 if it was removed.
int64_t EntryInSlot(const DictKeys* keys, size_t slot) {
  const void* indices = keys + 1;
  switch (keys->IndexBytes() / keys->Slots()) {
    case 1:
      return static_cast<const int8_t*>(indices)[slot];
    case 2:
      return static_cast<const int16_t*>(indices)[slot];
    case 4:
      return static_cast<const int32_t*>(indices)[slot];
    default:
      return static_cast<const int64_t*>(indices)[slot];
  }
}

template <typename Matches>
Entry Probe(PyObject* dict, Py_hash_t hash, Matches matches) {
  const auto* keys = reinterpret_cast<DictKeys*>(reinterpret_cast<PyDictObject*>(dict)->ma_keys);
  const EntryTable table = DictEntries(dict);
  auto perturb = static_cast<size_t>(hash);
  for (size_t slot = perturb;; perturb >>= 5, slot = slot * 5 + perturb + 1) {
    const int64_t entry = EntryInSlot(keys, slot & (keys->Slots() - 1));
    if (entry == -1) return {};
    if (static_cast<size_t>(entry) >= table.count) continue;
    PyObject* found = table.keys[entry * table.key_stride];
    if (matches(found)) return {found, table.values[entry * table.value_stride]};
  }
}

PyObject* Probe(PyObject* dict, PyObject* key) {
  const Py_hash_t hash = PyUnicode_Type.tp_hash(key);
  const auto matches = [&](PyObject* found) {
    return found == key || (PyUnicode_Check(found) && CachedHash(found) == hash &&
                            PyUnicode_Compare(found, key) == 0);
  };
  return Probe(dict, hash, matches).value;
}

template <typename Unit>
Prefix Encode(std::span<const Unit> characters, std::span<char> buffer) {
  char* out = buffer.data();
  for (const Unit character : characters) {
    if (buffer.data() + buffer.size() - out < 4) return {{buffer.data(), out}, false};
    out = EncodeCharacter(character, out);
  }
  return {{buffer.data(), out}};
}

bool IsHeapType(const PyTypeObject* type) { return (type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0; }

PyObject* FindInOwnDict(const PyTypeObject* type, std::string_view name) {
  if (!IsHeapType(type) || type->tp_dict == nullptr) return nullptr;
  const ObjectLock lock(type->tp_dict);
  return lock ? FindEntry(DictEntries(type->tp_dict), name) : nullptr;
}

}  // namespace

#ifdef Py_GIL_DISABLED
static thread_local uint64_t lock_failures = 0;
// The first use of a thread-local variable in a thread may allocate.
static std::optional<uint64_t> failures_of_only_thread;

uint64_t ObjectLock::Failures() {
  return failures_of_only_thread ? *failures_of_only_thread : lock_failures;
}

void ObjectLock::AssumeOneThread() { failures_of_only_thread = 0; }

ObjectLock::ObjectLock(PyObject* object) {
  if (failures_of_only_thread) [[unlikely]] {
    if ((object->ob_mutex._bits & _Py_LOCKED) == 0) {
      mutex_ = &object->ob_mutex;
    } else {
      ++*failures_of_only_thread;
    }
    return;
  }
  using Clock = std::chrono::steady_clock;
  constexpr auto kPatience = std::chrono::milliseconds(1);
  // After giving up once, don't wait for a while: one busy object may be reachable many times.
  constexpr auto kRest = 20 * kPatience;
  thread_local Clock::time_point gave_up;
  std::atomic_ref<uint8_t> bits(object->ob_mutex._bits);
  for (Clock::time_point start;; sched_yield()) {
    if ((bits.fetch_or(_Py_LOCKED, std::memory_order_acquire) & _Py_LOCKED) == 0) break;
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point()) start = now;
    if (now - start > kPatience) gave_up = now;
    if (now - gave_up < kRest) {
      ++lock_failures;
      return;
    }
  }
  mutex_ = &object->ob_mutex;
}

ObjectLock::~ObjectLock() {
  if (mutex_ != nullptr && !failures_of_only_thread) PyMutex_Unlock(mutex_);
}
#endif

std::string_view ShortName(const PyTypeObject* type) {
  constexpr size_t kMaxName = 100;
  const char* start = type->tp_name;
  const char* end = start;
  for (; *end != '\0' && end != type->tp_name + kMaxName; ++end) {
    if (*end == '.') start = end + 1;
  }
  return {start, end};
}

std::string_view ModuleName(const PyTypeObject* type) {
  PyObject* module = FindInOwnDict(type, "__module__");
  if (module != nullptr && PyUnicode_Check(module)) return AsciiText(module).value_or("");
  const std::string_view name = type->tp_name;
  const size_t dot = name.rfind('.');
  if (dot != std::string_view::npos) return name.substr(0, dot);
  return IsHeapType(type) ? "" : "builtins";
}

bool IsNative(const PyTypeObject* type) {
#if PY_VERSION_HEX >= 0x030A0000
  if ((type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) != 0) return true;
#endif
  return !IsHeapType(type);
}

PyObject* FindInClass(const PyTypeObject* type, std::string_view name) {
  for (; type != nullptr; type = type->tp_base) {
    if (PyObject* value = FindInOwnDict(type, name)) return value;
  }
  return nullptr;
}

Prefix StringText(PyObject* string, std::span<char> buffer) {
  if (const auto ascii = AsciiText(string)) return {*ascii};
#if PY_VERSION_HEX < 0x030C0000
  if (!PyUnicode_IS_READY(string)) return {{}, false};
#endif
  const size_t length = StringLength(string);
  switch (PyUnicode_KIND(string)) {
    case PyUnicode_1BYTE_KIND:
      return Encode<Py_UCS1>({PyUnicode_1BYTE_DATA(string), length}, buffer);
    case PyUnicode_2BYTE_KIND:
      return Encode<Py_UCS2>({PyUnicode_2BYTE_DATA(string), length}, buffer);
    default:
      return Encode<Py_UCS4>({PyUnicode_4BYTE_DATA(string), length}, buffer);
  }
}

EntryTable DictEntries(PyObject* dict) {
  const auto* object = reinterpret_cast<const PyDictObject*>(dict);
  return Entries(object->ma_keys, object->ma_values);
}

PyObject* FindEntry(const EntryTable& table, std::string_view ascii_key) {
  PyObject* found = nullptr;
  ForEachEntry(table, [&](PyObject* key, PyObject* value) {
    if (IsString(key, ascii_key)) found = value;
    return found == nullptr;
  });
  return found;
}

Py_hash_t HashOfAscii(std::string_view text) {
  if (text.empty()) return 0;
  const Py_hash_t hash = PyHash_GetFuncDef()->hash(text.data(), std::ssize(text));
  return hash == -1 ? -2 : hash;
}

Entry FindKey(PyObject* dict, std::string_view ascii_key, Py_hash_t hash) {
  constexpr size_t kSmall = 8;
  const EntryTable table = DictEntries(dict);
  if (table.count <= kSmall) return FindKey(table, ascii_key, hash);
  return Probe(dict, hash, [&](PyObject* found) { return IsString(found, ascii_key, hash); });
}

bool InAnyBase(const PyTypeObject* type, std::string_view ascii_name, Py_hash_t hash) {
  return type->tp_mro == nullptr ||
         std::ranges::any_of(SequenceItems(type->tp_mro), [&](PyObject* base) {
           // From 3.12 the builtin types keep their dicts elsewhere.
           PyObject* dict = reinterpret_cast<PyTypeObject*>(base)->tp_dict;
           if (dict == nullptr) return false;
           const ObjectLock lock(dict);
           return !lock || FindKey(dict, ascii_name, hash).value != nullptr;
         });
}

Ref DictLookup(PyObject* dict, PyObject* interned_key) {
  PyObject* value = nullptr;
#ifdef Py_GIL_DISABLED
  Py_BEGIN_CRITICAL_SECTION(dict);
#endif
  value = Probe(dict, interned_key);
  Py_XINCREF(value);
#ifdef Py_GIL_DISABLED
  Py_END_CRITICAL_SECTION();
#endif
  return Ref(value);
}

Attributes AttributesOf(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
#if PY_VERSION_HEX >= 0x030B0000
  if (PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)) {
#ifdef Py_GIL_DISABLED
    constexpr int kDictWord = -1;
#else
    constexpr int kDictWord = -3;
#endif
    auto* const* words = reinterpret_cast<char* const*>(object);
    char* dict = words[kDictWord];
    const void* values = nullptr;
#if PY_VERSION_HEX >= 0x030D0000
    if (PyType_HasFeature(type, Py_TPFLAGS_INLINE_VALUES)) {
      const size_t offset = PY_VERSION_HEX >= 0x030E0000 ? type->tp_basicsize : sizeof(PyObject);
      const auto* own = reinterpret_cast<DictValues*>(reinterpret_cast<char*>(object) + offset);
      if (own->valid != 0) values = own;
    }
#elif PY_VERSION_HEX >= 0x030C0000
    if ((reinterpret_cast<uintptr_t>(dict) & 1) != 0) {
      values = dict + 1;
      dict = nullptr;
    }
#else
    values = words[-4];
#endif
    if (dict != nullptr || values == nullptr) return {reinterpret_cast<PyObject*>(dict)};
    return {nullptr, Entries(reinterpret_cast<PyHeapTypeObject*>(type)->ht_cached_keys, values)};
  }
#endif
  if (type->tp_dictoffset == 0) return {};
  PyObject* dict = *_PyObject_GetDictPtr(object);
  return {dict != nullptr && PyDict_Check(dict) ? dict : nullptr};
}

}  // namespace frametap::cpython
