// `@request`: the request or Celery task that the running code serves, and the tags around it.
// docs/request-context.md says what is found where.
#pragma once

#include "agent/cpython/frames.h"

#include <cstddef>
#include <span>

#include "agent/capture/policy.h"
#include "agent/capture/secrets.h"

namespace frametap::capture {

// Writes a value list with one tree named `@request`, or nothing (returns 0) if there is no
// request, task or tag. `top` is the innermost frame of the running thread to look at. It may not
// have begun or be linked to its caller, but it is never an entry frame. Null stands for the
// thread's top. A few hundred bytes of `out` are usually enough.
//
// Needs the GIL. It runs no application code, keeps no reference and leaves a pending exception
// alone. It may allocate a few strings. In a pool's thread it may take an OtherThreadsHeld, so the
// caller must hold none.
size_t CaptureRequest(const Policy& policy, Secrets& secrets, const cpython::Frame* top,
                      std::span<std::byte> out);

}  // namespace frametap::capture
