// Finds the request that the running code serves. The rule is that the request's handler is on the
// stack, or is waiting for this task or job to finish. An inherited context variable proves
// neither: it reaches pool threads, long-lived tasks and the next request on a connection.
#pragma once

#include "agent/cpython/frames.h"

#include "agent/capture/request_frames.h"
#include "agent/capture/request_objects.h"

namespace frametap::capture {

struct FoundRequest {
  explicit operator bool() const { return subject != nullptr; }

  Role role = Role::kWsgi;  // Or kAsgi, kAiohttp or kCelery.
  Ref subject;
  // The framework's own request, if the frame had it.
  Ref detail;
};

// Finds none if two requests are waiting, or past the limits. `top` and the rules are as for
// CaptureRequest(), but this may set an exception.
FoundRequest FindRequest(const cpython::Frame* top);

}  // namespace frametap::capture
