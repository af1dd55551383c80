#include "agent/capture/request_tags.h"

#include "agent/cpython/tasks.h"

namespace frametap::capture {
namespace {

// Holds a tuple of these.
PyObject* variable = nullptr;
enum Part : uint8_t { kMerged, kEntered, kOwner, kThread, kParts };

uint64_t CurrentThread() { return PyThreadState_GetID(PyThreadState_Get()); }

// Servers make this small dict anew for each request, and it survives copies of the scope.
Ref OwnerOf(const FoundRequest& request) {
  return request.role == Role::kAsgi ? Item(request.subject, "asgi") : nullptr;
}

}  // namespace

bool PrepareTags() {
  if (variable == nullptr) variable = PyContextVar_New("frametap.tag", nullptr);
  return variable != nullptr;
}

Tags TagsFor(const FoundRequest& request) {
  PyObject* value = nullptr;
  PyContextVar_Get(variable, nullptr, &value);
  const Ref held(value);
  Tags tags{.owner = OwnerOf(request)};
  // The application can reach the variable through copy_context().
  if (!held || !PyTuple_CheckExact(value) || PyTuple_GET_SIZE(value) != kParts) return tags;
  const std::span<PyObject* const> parts = cpython::SequenceItems(value);
  if (!PyDict_CheckExact(parts[kMerged]) || !PyLong_CheckExact(parts[kThread])) return tags;

  // An ASGI server can start a connection's next request in a copy of the last one's context.
  if (parts[kOwner] != Py_None) {
    if (tags.owner && tags.owner.get() != parts[kOwner]) return tags;
    tags.owner = Hold(parts[kOwner]);
  }
  const bool foreign = PyLong_AsUnsignedLongLongMask(parts[kThread]) != CurrentThread();
  if (foreign && cpython::CameWithThread(variable, value)) return {.owner = OwnerOf(request)};
  if (cpython::DictSize(parts[kMerged]) != 0) tags.merged = Hold(parts[kMerged]);
  tags.entered = Hold(parts[kEntered]);
  return tags;
}

bool SetTags(const Tags& tags) {
  const Ref value(Py_BuildValue("OOOK", tags.merged.get(), tags.entered.get(),
                                tags.owner ? tags.owner.get() : Py_None,
                                static_cast<unsigned long long>(CurrentThread())));
  return value && Ref(PyContextVar_Set(variable, value.get()));
}

}  // namespace frametap::capture
