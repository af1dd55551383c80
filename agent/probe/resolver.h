#pragma once

#include "agent/cpython/python.h"

#include <cstdint>
#include <string>
#include <vector>

#include "agent/probe/cython_target.h"
#include "proto/model/target.h"

namespace frametap::probe {

// What a target is, as far as the loaded modules tell. Code is matched by name as it runs, so this
// is not needed to find it: it is for explaining silence, and for refusing a mistake at once.
struct Resolution {
  enum class Finding : uint8_t { kFound, kNotLoaded, kNoSuchCode, kAmbiguous };

  Finding finding = Finding::kNotLoaded;
  // Why it is not found, with near names; or why it may be silent even so.
  std::string detail;
  // The code's own name, if the target reaches it through an import or a subclass.
  std::string real_name;
  // For a line, or a name that is no glob.
  std::vector<cpython::Ref> code;
  cpython::Ref globals;            // Of that code.
  std::vector<std::string> names;  // Of the functions that match, a glob's too.
  std::optional<CythonTarget> cython;
};

// Needs the GIL, and must be called outside OtherThreadsHeld. Runs no application code.
Resolution Resolve(const Target& target);

}  // namespace frametap::probe
