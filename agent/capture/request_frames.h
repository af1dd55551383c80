// The functions that tell which request a stack serves. Each runs for one request or job and no
// longer, so what its frame holds is never stale. Needs the GIL.
#pragma once

#include "agent/cpython/frames.h"

#include <cstdint>
#include <string_view>

#include "agent/capture/request_objects.h"

namespace frametap::capture {

enum class Role : uint8_t {
  // These serve a request, and their subject is...
  kWsgi,     // its environ,
  kAsgi,     // its scope,
  kHolder,   // an object with an `environ` or a `scope`,
  kAiohttp,  // aiohttp's request,
  kCelery,   // the task.

  kJob,     // Does the work of a future.
  kWaiter,  // Blocks its thread for a future, or for a collection of them.
  kLoop,    // Runs an event loop, whose tasks need not be the caller's.

  // These are done callbacks, and their subject is...
  kRelay,  // a future that they complete,
  kGroup,  // asyncio's task group,
  kAnyioGroup,
  kRelease,   // their first argument, a future that they complete.
  kStopLoop,  // The one that ends run_until_complete().
};

struct Landmark {
  std::string_view file;      // A part of the file's path.
  std::string_view function;  // Empty for any that takes `variable` as an argument.
  Role role;
  // The subject is this variable, or that attribute of it.
  const char* variable = "";
  std::string_view attribute;
};

// Null for nearly all code. The answer is cached.
const Landmark* LandmarkOf(const PyCodeObject* code);

// Null if it is unbound.
Ref VariableNamed(const cpython::Frame* frame, std::string_view name);
Ref SubjectOf(const cpython::Frame* frame, const Landmark& landmark);

}  // namespace frametap::capture
