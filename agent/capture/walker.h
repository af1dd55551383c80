// One pass over the values of a capture. capture.h has the rules, and capture.cc the passes.
#pragma once

#include "agent/cpython/python.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "agent/capture/children.h"
#include "agent/capture/policy.h"
#include "agent/capture/secrets.h"
#include "proto/model/value_writer.h"

namespace frametap::capture {

inline bool IsHiddenByName(NameClass name, Shape shape) {
  // None and booleans tell whether a secret is set, which is what one debugs, and nothing else.
  if (!IsSecret(name) || shape <= Shape::kBool || IsSymbol(shape)) return false;
  if (name == NameClass::kSecretIfText) return IsText(shape);
  return name == NameClass::kSecret || shape > Shape::kNumpyScalar;
}

inline ValueKind ContainerKind(Shape shape) {
  switch (shape) {
    case Shape::kList:
    case Shape::kDeque:
      return ValueKind::kList;
    case Shape::kTuple:
      return ValueKind::kTuple;
    case Shape::kSet:
      return ValueKind::kSet;
    case Shape::kDict:
      return ValueKind::kDict;
    case Shape::kException:
      return ValueKind::kException;
    default:
      return ValueKind::kObject;
  }
}

// Whether the kind of the value says what its type is.
inline bool IsImplied(const PyTypeObject* type) {
  return type == &PyBytes_Type || type == &PyTuple_Type || type == &PySet_Type ||
         type == &PyDict_Type || type == &PyList_Type || type == &PyUnicode_Type ||
         type == &PyLong_Type || type == &PyFloat_Type || type == &PyBool_Type ||
         type == Py_TYPE(Py_None);
}

// What the children of one container say about those after them.
struct Siblings {
  // One was a secret's name, as in {"name": "password", "value": ...}.
  bool labelled = false;
};

class Walker {
 public:
  struct Mode {
    // Keep room for a value's later siblings. Otherwise the pass is worthless once room runs out.
    bool share_room = false;
    // Look in each text for copies of secrets. Otherwise MayHaveMissedCopies() does, in one sweep.
    bool find_copies = false;
  };

  Walker(const Policy& policy, Secrets& secrets, Mode mode, std::span<std::byte> out);

  ValueWriter& writer() { return writer_; }
  // How often something was left out for lack of room.
  size_t size_cuts() const { return size_cuts_; }

  // False if nothing of it fitted, as for the Write functions below.
  bool WriteRoot(std::string_view name, PyObject* value, Siblings& siblings);

  // Whether the output may hold a copy of a secret, so that it must be written again.
  bool MayHaveMissedCopies() const;

 private:
  // Conditions read keys and labels by the same rules.
  friend class LiveSource;
  friend struct LiveStep;

  static constexpr size_t kMaxKeyBytes = 256;

  // How far to go below a value.
  struct Reach {
    uint64_t paths;  // The named paths that lead through it, a bit for each.
    uint32_t depth;
  };

  // A container whose children are being written.
  struct Parent {
    Reach reach;
    size_t length = 0;
    size_t seen = 0;
    size_t written = 0;
    Omission omission = Omission::kNone;
    Siblings siblings;
  };

  // walker.cc: containers.
  bool Write(ValueHead& head, PyObject* value, NameClass name, Reach reach);
  bool WriteOther(ValueHead& head, PyObject* value, NameClass name, Reach reach);
  bool WriteContainer(ValueHead& head, PyObject* object, Shape shape, Reach reach);
  bool WriteItems(Parent& parent, PyObject* object, Shape shape);
  bool WriteEntries(Parent& parent, PyObject* dict);
  bool WriteFields(Parent& parent, PyObject* object, Shape shape);
  // Returns whether to go on to the next child.
  bool WriteChild(Parent& parent, StepView step, PyObject* value, NameClass name);
  bool WriteChildWithCare(Parent& parent, ValueHead& head, PyObject* value, NameClass name);
  Reach Follow(const Parent& parent, StepView step, bool& named) const;
  bool MayNameLaterChild(const Parent& parent) const;

  // walker_leaves.cc
  bool WriteLeaf(ValueHead& head, PyObject* value, Shape shape);
  bool WriteInt(ValueHead& head, PyObject* value);
  bool WriteInteger(ValueHead& head, int64_t number);
  bool WriteFloat(ValueHead& head, double number);
  bool WriteNumpyScalar(ValueHead& head, PyObject* value);
  bool WriteArray(ValueHead& head, PyObject* array, Shape shape);
  bool WriteString(ValueHead& head, PyObject* string);
  // The digits of a date or a UUID are not `free_form`: they could only look like a secret.
  bool WriteText(ValueHead& head, cpython::Prefix text, size_t length, bool free_form = true);
  bool WriteMasked(ValueHead& head, std::string_view shown, size_t length, const Masks& masks);
  bool WriteHidden(ValueHead& head, Redaction reason);

  // walker_secrets.cc
  // Sets `step`, whose text lasts until the next call, and returns what the key says of its value.
  NameClass ReadKey(PyObject* key, StepForm string_form, size_t position, StepView& step);
  NameClass ReadOtherKey(PyObject* key, StepForm string_form, size_t position, StepView& step);
  NameClass ReadName(std::string_view name) const;
  NameClass Relate(Siblings& siblings, NameClass name, PyObject* value) const;
  // Whether `label` is a secret's name, as in a pair; if `flag`, as in `--password`.
  bool IsSecretLabel(PyObject* label, bool flag) const;
  void Remember(PyObject* value);
  void RememberInside(PyObject* value, bool certain, int depth, size_t& budget);
  void RememberMasked(std::string_view text, const Masks& masks);
  void NoteSeam(std::string_view text, size_t cut);

  const Policy& policy_;
  Secrets& secrets_;
  const Mode mode_;
  const std::span<std::byte> out_;
  ValueWriter writer_;
  const size_t known_secrets_;
  const size_t known_values_;
  size_t size_cuts_ = 0;
  // How many more children may be passed over in search of a named one.
  size_t search_budget_ = 250'000;
  size_t level_ = 0;
  std::array<PyObject*, kMaxValueDepth> ancestors_;
  std::array<char, kMaxKeyBytes> key_buffer_;
  std::array<char, 2048> text_buffer_;
  // The bytes around each place where a text was cut, in which a copy of a secret may have begun.
  size_t seams_size_ = 0;
  std::array<char, 2048> seams_;
};

}  // namespace frametap::capture
