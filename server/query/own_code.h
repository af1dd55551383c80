#pragma once

#include "frametap/v1/function.pb.h"
#include "proto/model/application_code.h"
#include "proto/model/function_id.h"

namespace frametap {

// Whether `--own` keeps a function. `(other)` stays, since it may hold the application's.
inline bool IsOwn(const v1::Function& function, const Strings& packages) {
  return function.id() == kOtherFunctionId ||
         IsApplicationCode(function.name(), function.file(), packages,
                           LibraryFolderIn(function.file()));
}

}  // namespace frametap
