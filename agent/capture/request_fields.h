// Reads what `@request` shows from each kind of request. Needs the GIL.
#pragma once

#include "agent/capture/request_objects.h"
#include "agent/capture/request_search.h"

namespace frametap::capture {

// Not yet redacted. Each is a string, or is unknown: null or of another type.
struct RequestFields {
  Ref method;
  Ref route;
  Ref path;
  Ref request_id;
  Ref trace_id;
  Ref task;
  Ref task_id;
  // Not shown: a dict of the parts of the path, by their names in the route.
  Ref parameters;
};

// It runs no application code, but may set an exception.
RequestFields FieldsOf(const FoundRequest& request);

}  // namespace frametap::capture
