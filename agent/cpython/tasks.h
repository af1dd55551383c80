// Coroutines, and the futures and tasks of asyncio's C module, read in place. The rules of
// objects.h apply. With no GIL, they must belong to this thread's loop, or other threads be held.
#pragma once

#include "agent/cpython/frames.h"

#include <span>

namespace frametap::cpython {

// What a C type's getter gives, or null. Only for getters that hand out a stored object.
Ref NativeAttribute(PyObject* object, const char* name);

// One step down a chain of awaits.
struct Await {
  const Frame* frame = nullptr;  // Null unless this is a suspended coroutine or generator.
  PyObject* awaited = nullptr;   // Null at the end of the chain.
};

Await AwaitOf(PyObject* awaitable);

// True of tasks too.
bool IsAsyncioFuture(PyObject* object);

// Null unless `future` is a task that runs a real coroutine.
PyObject* CoroutineOf(PyObject* future);

// The running task whose coroutine has that frame, or null. It may set an exception.
Ref TaskRunning(const Frame* root);

// What runs when a future is done: `first`, which may be null, and (callback, context) tuples.
struct DoneCallbacks {
  PyObject* first;
  std::span<PyObject* const> rest;
};

DoneCallbacks DoneCallbacksOf(PyObject* future);

// The task that a done callback resumes, or null if it is another kind of callback.
PyObject* TaskWokenBy(PyObject* callback);

// A free variable of a Python function, or null.
Ref ClosureVariable(PyObject* function, const char* name);

// Whether `variable` has `value` only because this thread began with a copy of its starter's
// context, as threads can from 3.14. It may set an exception.
bool CameWithThread(PyObject* variable, PyObject* value);

}  // namespace frametap::cpython
