#include "agent/capture/children.h"

namespace frametap::capture {
namespace {

using cpython::EntryTable;
using cpython::ObjectLock;

// Calls `bool use(const EntryTable&)` with the object's attributes, locked.
template <typename Use>
bool WithAttributes(PyObject* object, Use use) {
  const cpython::Attributes attributes = cpython::AttributesOf(object);
  if (attributes.dict == nullptr) return use(attributes.inline_entries);
  const ObjectLock lock(attributes.dict);
  return lock && use(cpython::DictEntries(attributes.dict));
}

// Calls `bool use(PyObject*)` with one attribute of a library's state object, if it is set.
template <typename Use>
bool WithState(PyObject* state, std::string_view name, Use use) {
  const ObjectLock lock(state);
  return lock && WithAttributes(state, [&](const EntryTable& attributes) {
           PyObject* value = cpython::FindEntry(attributes, name);
           return value == nullptr || use(value);
         });
}

bool VisitEntries(const EntryTable& entries, FieldVisitor visit) {
  return cpython::ForEachEntry(
      entries, [visit](PyObject* key, PyObject* value) { return visit({key, {}, value}); });
}

bool VisitAsFields(PyObject* dict, FieldVisitor visit) {
  if (!PyDict_Check(dict)) return true;
  const ObjectLock lock(dict);
  return lock && VisitEntries(cpython::DictEntries(dict), visit);
}

bool VisitNamedTuple(PyObject* tuple, FieldVisitor visit) {
  PyObject* fields = cpython::FindInClass(Py_TYPE(tuple), "_fields");
  if (fields == nullptr || !PyTuple_Check(fields) || Py_SIZE(fields) != Py_SIZE(tuple))
    return false;
  PyObject* const* name = cpython::SequenceItems(fields).data();
  return ForEachItem(tuple, Shape::kTuple,
                     [&](PyObject* item) { return visit({*name++, {}, item}); });
}

bool VisitException(PyObject* object, FieldVisitor visit) {
  const auto& error = cpython::As<PyBaseExceptionObject>(object);
  PyObject* context = error.context == error.cause ? nullptr : error.context;
  for (const Field& field : {Field{nullptr, "args", error.args},
                             {nullptr, "__cause__", error.cause},
                             {nullptr, "__context__", context}}) {
    if (field.value != nullptr && !visit(field)) return false;
  }
  return true;
}

bool VisitIfNotLoaded(PyObject* key, const EntryTable& loaded, FieldVisitor visit) {
  const auto name = PyUnicode_Check(key) ? cpython::AsciiText(key) : std::nullopt;
  return !name || cpython::FindEntry(loaded, *name) != nullptr || visit({key, {}, nullptr});
}

// Related objects that were fetched, and columns that were deferred.
bool VisitDjangoState(PyObject* model, PyObject* state, const EntryTable& loaded,
                      FieldVisitor visit) {
  const auto deferred = [&](const Field& field) {
    return !cpython::ShortName(Py_TYPE(field.value)).ends_with("DeferredAttribute") ||
           VisitIfNotLoaded(field.key, loaded, visit);
  };
  // The class's dict is shared, so its lock is held only while leaves are visited.
  return WithState(state, "fields_cache",
                   [visit](PyObject* cache) { return VisitAsFields(cache, visit); }) &&
         VisitAsFields(Py_TYPE(model)->tp_dict, deferred);
}

bool VisitSqlAlchemyState(PyObject* state, const EntryTable& loaded, FieldVisitor visit) {
  const ObjectLock state_lock(state);
  if (!state_lock) return false;
  PyObject* expired = FindField(state, "expired_attributes");
  if (expired == nullptr || !PyAnySet_Check(expired)) return true;
  const ObjectLock lock(expired);
  return lock && cpython::ForEachInSet(
                     expired, [&](PyObject* key) { return VisitIfNotLoaded(key, loaded, visit); });
}

bool VisitModel(PyObject* model, Shape shape, const EntryTable& attributes, FieldVisitor visit) {
  const bool django = shape == Shape::kDjangoModel;
  PyObject* state = nullptr;
  const bool finished = cpython::ForEachEntry(attributes, [&](PyObject* key, PyObject* value) {
    if (!cpython::IsString(key, django ? "_state" : "_sa_instance_state")) {
      return visit({key, {}, value});
    }
    state = value;
    return true;
  });
  if (!finished || state == nullptr) return finished;
  return django ? VisitDjangoState(model, state, attributes, visit)
                : VisitSqlAlchemyState(state, attributes, visit);
}

}  // namespace

bool ForEachField(PyObject* object, Shape shape, FieldVisitor visit) {
  if (shape == Shape::kNamedTuple && !VisitNamedTuple(object, visit)) return false;
  if (shape == Shape::kException && !VisitException(object, visit)) return false;
  const auto visit_attributes = [&](const EntryTable& attributes) {
    const bool model = shape == Shape::kDjangoModel || shape == Shape::kSqlAlchemyModel;
    return model ? VisitModel(object, shape, attributes, visit) : VisitEntries(attributes, visit);
  };
  const auto visit_slot = [&](std::string_view name, PyObject* value) {
    if (name == "__dict__") return true;
    if (shape == Shape::kPydanticModel && name.starts_with("__")) {
      return VisitAsFields(value, visit);  // Extra and private fields; the rest are not dicts.
    }
    return visit({nullptr, name, value});
  };
  return WithAttributes(object, visit_attributes) && cpython::ForEachSlot(object, visit_slot);
}

size_t FieldCount(PyObject* object, Shape shape) {
  size_t count = 0;
  PyObject* dict = cpython::AttributesOf(object).dict;
  if (shape == Shape::kObject && dict != nullptr) {
    // A namespace can be as large as any dict, so it is not walked.
    cpython::ForEachSlot(object, [&count](std::string_view name, PyObject* /*value*/) {
      count += name == "__dict__" ? 0 : 1;
      return true;
    });
    return count + cpython::DictSize(dict);
  }
  ForEachField(object, shape, [&count](const Field& /*field*/) { return ++count > 0; });
  return count;
}

PyObject* FindField(PyObject* object, std::string_view name) {
  PyObject* found = nullptr;
  cpython::ForEachSlot(object, [&](const char* slot, PyObject* value) {
    if (slot == name) found = value;
    return found == nullptr;
  });
  if (found != nullptr) return found;
  WithAttributes(object, [&](const EntryTable& attributes) {
    found = cpython::FindEntry(attributes, name);
    return true;
  });
  return found;
}

}  // namespace frametap::capture
