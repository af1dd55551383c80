// What `frametap.tag()` has set, kept in a context variable. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

#include "agent/capture/request_objects.h"
#include "agent/capture/request_search.h"

namespace frametap::capture {

struct Tags {
  Ref merged;   // A dict that never changes; null if there are no tags.
  Ref entered;  // The binding's own record of where they came from.
  Ref owner;    // Stands for the ASGI request that they were set in; null outside one.
};

// Call it once, first. False with an exception set on failure.
bool PrepareTags();

// The tags that hold for code serving `request`, which may be none. It runs no application code,
// but may set an exception.
Tags TagsFor(const FoundRequest& request);

// Sets this context's tags. False with an exception set on failure.
bool SetTags(const Tags& tags);

}  // namespace frametap::capture
